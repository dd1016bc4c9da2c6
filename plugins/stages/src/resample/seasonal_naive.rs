use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::calendar::{DAY, WEEK};
use skx_core::summary::mean;
use skx_core::{Resampler, Result, Seconds, Seed, Trace};

use super::steps::{ReplicaStep, continued_above, steps_of};
use crate::grid_series::dot;

/// The total is read at this many times to find its period.
const POINTS: usize = 1000;

/// Gives each workload the replicas that it had a whole number of periods before.
///
/// Each period of a sample repeats the prefix's last one half of the time, the one before it a quarter of the time, and
/// so on.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SeasonalNaive {
    /// Without it, a week or a day if the prefix has two of them, and otherwise the lag at which its total replicas are
    /// most like themselves.
    period: Option<Seconds>,
}

skx_core::register!(Resampler, SeasonalNaive);

#[typetag::serde(name = "seasonal-naive")]
impl Resampler for SeasonalNaive {
    fn continuation(&self, prefix: &Trace, seconds: i64, seed: Seed) -> Result<Trace> {
        let (known, duration, mut stream) = (steps_of(prefix), prefix.duration().max(1), seed.stream());
        let period = self.period.map_or_else(|| period_of(&known, duration), |given| given.0).clamp(1, duration);
        let between = |from: i64, to: i64| {
            &known[known.partition_point(|step| step.time <= from)..known.partition_point(|step| step.time <= to)]
        };
        let (mut steps, mut reached) = (Vec::new(), duration);
        for offset in (0..seconds).step_by(period as usize) {
            let chances =
                (0..(duration / period).min(f64::MANTISSA_DIGITS.into())).map(|back| 0.5f64.powi(back as i32));
            let start = duration - period * (1 + stream.choose(chances).unwrap_or(0) as i64);
            // From the replicas at the time that was reached to those at the start.
            let (sign, mut jumps) = (if start < reached { -1 } else { 1 }, BTreeMap::new());
            for step in between(start.min(reached), start.max(reached)) {
                *jumps.entry(step.object).or_insert(0) += sign * step.size;
            }
            steps.extend(jumps.into_iter().map(|(object, size)| ReplicaStep { time: offset + 1, object, size }));
            reached = start + period;
            steps.extend(
                between(start, reached).iter().map(|step| ReplicaStep { time: step.time - start + offset, ..*step }),
            );
        }
        continued_above(&vec![0; prefix.catalog().objects().len()], prefix, steps, seconds)
    }
}

fn period_of(steps: &[ReplicaStep], duration: i64) -> i64 {
    if let Some(period) = [WEEK, DAY].into_iter().find(|period| duration >= 2 * period) {
        return period;
    }
    let mut total = vec![0.0; POINTS + 1];
    steps.iter().for_each(|step| total[(step.time * POINTS as i64 / duration) as usize] += step.size as f64);
    (1..total.len()).for_each(|index| total[index] += total[index - 1]);
    let centre = mean(total.iter().copied());
    total.iter_mut().for_each(|value| *value -= centre);
    // Any series is like itself at a short lag, so the search starts where that has worn off.
    let likeness = (1..POINTS).map(|lag| (lag, dot(&total[lag..], &total[..total.len() - lag])));
    let best = likeness.skip_while(|(_, own)| *own > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
    best.map_or(duration, |(lag, _)| (lag as f64 * duration as f64 / POINTS as f64).round() as i64)
}
