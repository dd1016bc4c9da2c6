//! Finds the workloads that change together, for scope `group`.

use std::collections::BTreeMap;

use crate::trace::{ObjectId, Trace};

/// A group's graph grows as a power of its size.
const MAX_GROUP: usize = 4;
/// Two workloads easily change in the same second once or twice by chance.
const MIN_SHARED: f64 = 3.0;
/// Of the changes of the busier of two workloads, beyond those that they would share by chance.
const MIN_SHARE: f64 = 0.5;
/// An event with more workloads than this is the whole cluster moving, and says nothing of pairs.
const MAX_EVENT: usize = 32;

/// Each workload in exactly one group. The closest pairs are joined first.
pub(crate) fn groups(traces: &[Trace], workloads: &[ObjectId]) -> Vec<Vec<ObjectId>> {
    let (mut changes, mut events) = (vec![0.0; workloads.len()], 0.0);
    let mut shared: BTreeMap<(usize, usize), f64> = BTreeMap::new();
    for event in traces.iter().flat_map(Trace::events) {
        let changed: Vec<usize> =
            event.iter().filter_map(|change| workloads.binary_search(&change.object).ok()).collect();
        events += 1.0;
        changed.iter().for_each(|&workload| changes[workload] += 1.0);
        if changed.len() > MAX_EVENT {
            continue;
        }
        for (index, &a) in changed.iter().enumerate() {
            changed[..index].iter().for_each(|&b| *shared.entry((a.min(b), a.max(b))).or_default() += 1.0);
        }
    }
    // Sampled data changes only on its ticks, so its workloads often coincide. Other data has a chance every second.
    let ticks = traces.iter().map(|trace| (trace.duration() / trace.sampling_step()) as f64).sum::<f64>().max(events);
    let closeness = |(&(a, b), &both): (&(usize, usize), &f64)| {
        let share = (both - changes[a] * changes[b] / ticks) / changes[a].max(changes[b]);
        (both >= MIN_SHARED && share >= MIN_SHARE).then_some((share, a, b))
    };
    let mut pairs: Vec<_> = shared.iter().filter_map(closeness).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut members: Vec<Vec<usize>> = (0..workloads.len()).map(|workload| vec![workload]).collect();
    let mut group_of: Vec<usize> = (0..workloads.len()).collect();
    for (_, a, b) in pairs {
        let (kept, emptied) = (group_of[a].min(group_of[b]), group_of[a].max(group_of[b]));
        if kept != emptied && members[kept].len() + members[emptied].len() <= MAX_GROUP {
            for workload in std::mem::take(&mut members[emptied]) {
                group_of[workload] = kept;
                members[kept].push(workload);
            }
        }
    }
    let groups = members.into_iter().filter(|group| !group.is_empty());
    groups.map(|group| group.into_iter().map(|workload| workloads[workload]).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::replica_trace;

    fn sizes(times: &[&[i64]]) -> Vec<usize> {
        let points: Vec<Vec<(i64, u32)>> =
            times.iter().map(|own| [0].iter().chain(*own).copied().zip(1..).collect()).collect();
        let names: Vec<String> = (0..times.len()).map(|index| format!("w{index}")).collect();
        let trace =
            replica_trace(&names.iter().zip(&points).map(|(name, own)| (&**name, &own[..])).collect::<Vec<_>>(), 100)
                .unwrap();
        let workloads: Vec<_> = trace.catalog().workloads().map(|(object, _)| object).collect();
        groups(&[trace], &workloads).iter().map(Vec::len).collect()
    }

    #[test]
    fn workloads_that_change_in_the_same_seconds_share_a_group() {
        assert_eq!(sizes(&[&[3, 17, 40, 61], &[5, 17, 50], &[3, 17, 40, 88], &[]]), [2, 1, 1]);
        assert_eq!(sizes(&[&[3, 17, 40][..]; 6]), [4, 2]);
    }

    #[test]
    fn changing_on_every_tick_of_sampled_data_is_no_tie() {
        assert_eq!(sizes(&[&[20, 40, 60, 80, 100][..]; 3]), [1, 1, 1]);
    }
}
