//! Whether one trace holds a stretch of another, so that learning from it would be seeing the answer.

use std::collections::HashSet;

use super::{ObjectKey, Trace};

/// Fewer equal changes than this can be chance, as where two runs follow one script.
const MIN_CHANGES: usize = 5;
/// Two recorders of one cluster may disagree on a few changes.
const MIN_SHARE: f64 = 0.9;

impl Trace {
    /// Whether this trace has nearly all the changes that `tail` has while both run, at the very same seconds.
    pub fn gives_away(&self, tail: &Self) -> bool {
        let own: HashSet<_> = self.replica_changes().collect();
        let shared_time = tail.replica_changes().filter(|(time, ..)| self.start < *time && *time <= self.end);
        let (found, missing): (Vec<_>, Vec<_>) = shared_time.partition(|change| own.contains(change));
        found.len() >= MIN_CHANGES && found.len() as f64 >= MIN_SHARE * (found.len() + missing.len()) as f64
    }

    /// Whether `other` is this same run, or a part of it: at the same dates, or whole and at other dates.
    pub fn contains_run(&self, other: &Self) -> bool {
        fn from_start(trace: &Trace) -> HashSet<(i64, &ObjectKey, u32)> {
            let replicas = |change: &super::Change| change.to.as_ref().map_or(0, |spec| spec.replicas);
            let changes = trace.changes.iter();
            changes.map(|own| (own.time - trace.start, trace.catalog.key(own.object), replicas(own))).collect()
        }
        // Most other runs fail this quick test.
        let begins_alike = || {
            let first = other.replica_changes().take(MIN_CHANGES);
            first.filter(|(time, key, replicas)| self.has_change(*time, key, *replicas)).count() > MIN_CHANGES / 2
        };
        let has_its_workloads = || other.catalog.workloads().all(|(_, key)| self.catalog.find(key).is_some());
        let is_inside = self.start <= other.start && other.end <= self.end;
        let is_as_long = (self.duration(), self.changes.len()) == (other.duration(), other.changes.len());
        (is_inside && begins_alike() && has_its_workloads() && self.gives_away(other))
            || (is_as_long && from_start(self) == from_start(other))
    }

    fn has_change(&self, time: i64, key: &ObjectKey, replicas: u32) -> bool {
        let later = &self.changes[self.changes.partition_point(|change| change.time < time)..];
        let mut in_second = later.iter().take_while(|change| change.time == time);
        in_second
            .any(|own| self.catalog.key(own.object) == key && own.to.as_ref().map_or(0, |to| to.replicas) == replicas)
    }

    /// The time, the workload and the new count of each change of replicas after the opening.
    pub fn replica_changes(&self) -> impl Iterator<Item = (i64, &ObjectKey, u32)> {
        self.transitions().filter_map(|(before, change)| {
            let key = self.catalog.key(change.object);
            let [before, after] = [before, change.to.as_ref()].map(|spec| spec.map_or(0, |spec| spec.replicas));
            (change.time > self.start && key.is_workload() && before != after).then_some((change.time, key, after))
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::fixtures::replica_trace;

    #[test]
    fn a_trace_gives_away_its_own_tail_and_no_other() {
        let ramp = |offset: i64| {
            let points: Vec<_> = (0..20).map(|index| (50 * index + offset * index.min(1), index as u32 + 1)).collect();
            replica_trace(&[("web", &points)], 1000).unwrap()
        };
        let (whole, tail) = (ramp(0), ramp(0).window(500, 1000).unwrap());
        assert!(whole.gives_away(&tail));
        assert!(whole.window(0, 800).unwrap().gives_away(&tail));
        assert!(!whole.window(0, 500).unwrap().gives_away(&tail));
        assert!(!ramp(1).gives_away(&tail));
    }
}
