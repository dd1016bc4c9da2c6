//! When the replies saw anything at all, which tells a workload's absence from a hole in the data.

use std::collections::BTreeSet;

use skx_core::Notes;

use super::reply::LOOKBACK_SECONDS;
use crate::timeline::Timeline;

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

pub fn add_holes(seen: &BTreeSet<i64>, timeline: &mut Timeline, notes: &mut Notes) {
    let times = Vec::from_iter(seen.iter().copied());
    timeline.add_holes(&times, pace(&times), notes);
}
