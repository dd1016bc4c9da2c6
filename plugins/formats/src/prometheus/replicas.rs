//! One workload's replicas, from the series of one exporter or of several.

use std::collections::{BTreeMap, BTreeSet};

use skx_core::{Error, Notes, Result};

use super::reply::{LOOKBACK_SECONDS, Series};

/// What one series says at one time: since when it has had its value, and that value.
type Claim = (Option<i64>, u32);

/// Two exporters see a change at different moments, so the one that changed last is believed.
pub fn merged(name: &str, all: &[&Series], notes: &mut Notes) -> Result<BTreeMap<i64, u32>> {
    let mut claims = BTreeMap::<i64, Vec<Claim>>::new();
    for series in all {
        for (index, run) in series.samples.chunk_by(|a, b| a.1 == b.1).enumerate() {
            let (since, value) = run[0];
            if value.fract() != 0.0 || value > f64::from(i32::MAX) {
                let cause = format!("{name}: the sample {value} at {since} is not a whole number of replicas");
                return Err(Error::input(&series.file, cause));
            }
            run.iter().for_each(|(time, _)| {
                claims.entry(*time).or_default().push(((index > 0).then_some(since), value as u32))
            });
        }
    }
    if all.iter().any(|series| series.labels != all[0].labels) {
        notes.count(
            "workloads have several series, as from two exporters, and each change counts when it is first seen",
            || name.to_owned(),
        );
    }
    if let Some((time, [low, high])) = lasting_conflict(all, &claims) {
        let cause = format!(
            "{name} has both {low} and {high} replicas at {time}; if the series are of several clusters, query one"
        );
        return Err(Error::input(&all[0].file, cause));
    }
    let mut replicas = BTreeMap::new();
    for (time, own) in claims {
        replicas.extend(own.into_iter().max().map(|(_, count)| (time, count)));
    }
    Ok(replicas)
}

/// A time at which the series differ, with their lowest and highest values, if no delay between scrapes explains it.
fn lasting_conflict(all: &[&Series], claims: &BTreeMap<i64, Vec<Claim>>) -> Option<(i64, [u32; 2])> {
    let range = |(time, own): (&i64, &Vec<Claim>)| {
        let values = || own.iter().map(|(_, value)| *value);
        Some((*time, [values().min()?, values().max()?]))
    };
    let shared: Vec<_> = claims.iter().filter(|(_, own)| own.len() > 1).filter_map(range).collect();
    let clusters: BTreeSet<_> = all.iter().filter_map(|series| series.label("cluster")).collect();
    let are_apart = clusters.len() > 1 || shared.iter().all(|(_, [low, high])| low != high);
    let conflicts = shared.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1[0] != run[0].1[1]);
    conflicts.into_iter().find(|run| are_apart || run[run.len() - 1].0 - run[0].0 > LOOKBACK_SECONDS).map(|run| run[0])
}
