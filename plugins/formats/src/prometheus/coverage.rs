//! When the replies saw anything at all, which tells a workload's absence from a hole in the data.

use std::collections::BTreeSet;

use skx_core::{Notes, Seconds};

use super::reply::LOOKBACK_SECONDS;

/// The shortest time between two samples, and the longest that is no gap.
fn pace(times: &[i64]) -> (i64, i64) {
    let step = times.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap_or(LOOKBACK_SECONDS);
    (step, LOOKBACK_SECONDS.max(3 * step))
}

/// When a workload with samples at `times` was deleted: where it has a gap, and `seen` shows that others go on.
pub fn deletions(times: &[i64], seen: &BTreeSet<i64>) -> Vec<i64> {
    let (step, patience) = pace(times);
    let returns = times.iter().skip(1).map(|next| next - step).chain([i64::MAX]);
    let is_missed =
        |(last, until): &(&i64, i64)| seen.range(**last + patience + 1..).next().is_some_and(|other| other < until);
    times.iter().zip(returns).filter(is_missed).map(|(last, _)| last + step).collect()
}

pub fn note_holes(seen: &BTreeSet<i64>, notes: &mut Notes) {
    let times = Vec::from_iter(seen.iter().copied());
    let (step, patience) = pace(&times);
    for pair in times.windows(2).filter(|pair| pair[1] - pair[0] > patience) {
        notes.count("holes have no sample of any workload, and the last values hold through them", || {
            format!("{} from {}", Seconds(pair[1] - pair[0] - step), pair[0] + step)
        });
    }
}
