use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skx_core::summary::mean_if_any;
use skx_core::{Mistake, Result, Score, Seed, SettingsReader, Study, StudyData, StudySetup, UsageSample, UsageSeries};

use super::usage_of;

const GIB: f64 = (1u64 << 30) as f64;

/// How much tasks use, and how much that varies while they run.
///
/// For each resource it gives the mean of the tasks' means, and the mean of their coefficients of variation: a task's
/// standard deviation over its mean. Variants have nothing to set, and one seed is enough.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct UsageShapes {}

skx_core::register!(Study, UsageShapes);

#[typetag::serde(name = "usage-shapes")]
impl Study for UsageShapes {
    fn set_up(&self, settings: Value) -> Result<StudySetup, Vec<Mistake>> {
        SettingsReader::new(settings).finish(|| Some(StudySetup::new(json!({}), Vec::new())))
    }

    fn run(&self, data: &StudyData, _: &Value, _: Seed) -> Result<Vec<Score>> {
        let usage = usage_of(data)?;
        let describe = |name: &str, unit: &str, scale: f64, samples: fn(&UsageSeries) -> &[UsageSample]| {
            let moments: Vec<(f64, f64)> = usage.iter().filter_map(|task| mean_and_deviation(samples(task))).collect();
            let variations = moments.iter().filter(|(mean, _)| *mean > 0.0).map(|(mean, deviation)| deviation / mean);
            let missing = || format!("no task's {name} was recorded");
            [
                Score::new(
                    format!("{name}_mean_{unit}"),
                    mean_if_any(moments.iter().map(|(mean, _)| mean / scale)).ok_or_else(missing),
                ),
                Score::new(format!("{name}_cv"), mean_if_any(variations).ok_or_else(missing)),
            ]
        };
        let resources = [
            describe("cpu", "cores", 1.0, |task| &task.cpu),
            describe("memory", "gib", GIB, |task| &task.memory),
            describe("disk", "gib", GIB, |task| &task.disk),
        ];
        Ok([Score::new("tasks", Ok(usage.len() as f64))].into_iter().chain(resources.into_iter().flatten()).collect())
    }
}

fn mean_and_deviation(samples: &[UsageSample]) -> Option<(f64, f64)> {
    let centre = mean_if_any(samples.iter().map(|sample| sample.value))?;
    Some((centre, mean_if_any(samples.iter().map(|sample| (sample.value - centre).powi(2)))?.sqrt()))
}
