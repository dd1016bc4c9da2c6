use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Recordings, Result, Seed, Source, SourceRequest, Stream, UsageSample, UsageSeries};

const STEP: i64 = 300;
const SAMPLES: i64 = 48;
/// How many tasks run at once.
const AT_ONCE: i64 = 150;

/// Simulated usage: tasks of four hours, sampled every five minutes, 150 at a time.
///
/// Each has its own log-normal level of CPU and memory, around which it drifts. The figures are made up.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct SimulatedUsage {
    /// How many in all.
    tasks: NonZeroU16,
    /// Fixes them.
    seed: u64,
}

impl Default for SimulatedUsage {
    fn default() -> Self {
        Self { tasks: NonZeroU16::MIN.saturating_add(1199), seed: 1 }
    }
}

skx_core::register!(Source, SimulatedUsage);

#[typetag::serde(name = "simulated-usage")]
impl Source for SimulatedUsage {
    fn load(&self, _: &SourceRequest) -> Result<Recordings> {
        let mut stream = Seed(self.seed).stream();
        let task = |index: i64| {
            let (mut series, start) =
                (UsageSeries::new(format!("task-{index}"), None), index / AT_ONCE * SAMPLES * STEP);
            series.cpu = drifting(start, 0.18, 0.35, &mut stream);
            series.memory = drifting(start, 7e8, 0.1, &mut stream);
            series
        };
        let series = (0..self.tasks.get().into()).map(task).collect();
        Ok(Recordings::Usage { series, is_simulated: true, files: Vec::new() })
    }
}

/// The logarithm of the values is an autoregression with the standard deviation `spread`.
fn drifting(start: i64, median: f64, spread: f64, stream: &mut Stream) -> Vec<UsageSample> {
    let (level, mut drift) = (median * (0.5 * stream.normal()).exp(), stream.normal());
    let sample = |index: i64| {
        drift = 0.8 * drift + 0.6 * stream.normal();
        UsageSample { time: start + index * STEP, value: level * (spread * drift).exp() }
    };
    (0..SAMPLES).map(sample).collect()
}
