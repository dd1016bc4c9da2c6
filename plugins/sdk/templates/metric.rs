use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Comparison, Goal, Metric, Score, Trace};

/// The samples' mean number of events over the real number. 1 is best.
///
/// `skx plugin show` prints this comment, and those of any options that you add as fields.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {}

skx_core::register!(Metric, Plugin);

#[typetag::serde(name = "example-metric")]
impl Metric for Plugin {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        // A sample may be longer than the real trace.
        let span = comparison.real.duration();
        let events =
            |trace: &Trace| trace.events().filter(|event| event[0].time - trace.start() <= span).count() as f64;
        let synthetic = comparison.samples.iter().map(events).sum::<f64>() / comparison.samples.len() as f64;
        let ratio = match events(comparison.real) {
            0.0 => Err("the real trace has no event".to_owned()),
            real => Ok(synthetic / real),
        };
        vec![Score::new("example-metric", ratio)]
    }

    fn goal(&self, _score: &str) -> Option<Goal> {
        Some(Goal::Near(1.0))
    }
}
