use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean_if_any;
use skx_core::{Catalog, Comparison, Goal, Metric, ObjectKey, Score, Spec, Trace};

use crate::history::compared_workloads;

/// Only so many workloads are told apart as partners, since an event of n workloads has n^2 pairs.
const MAX_PARTNERS: usize = 32;

/// What changes in one event: how many fields, which way, and which workloads. It is the paper's reason for contracting.
///
/// An event is all that happens in one second. Its fields are the replicas, each request and the rest of the manifest
/// of each workload; a creation or a deletion is one. It is composite if it changes more than one. Its kind is its number
/// of fields and, if composite, whether all go up, all go down, or neither.
///
/// `composite_partners` is the total variation between the real and the synthetic pairs of workloads that change in one
/// event. The 31 busiest real workloads are told apart, and the rest count as one. `composite` is the share of all samples'
/// events that are wrong, and lower is better: the total variation of their kinds, plus half of `composite_partners` for
/// the composite events whose kind is right.
///
/// `composite_share` is the share of synthetic events that are composite, and `composite_one_way` the share of those that
/// go all up or all down. With `_real`, they are the real trace's.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Composite {}

skx_core::register!(Metric, Composite);

#[typetag::serde(name = "composite")]
impl Metric for Composite {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let (workloads, span) = (compared_workloads(comparison), comparison.real.duration());
        let real = events(comparison.real, &workloads, span);
        let pooled: Vec<_> = comparison.samples.iter().flat_map(|sample| events(sample, &workloads, span)).collect();
        let partners = partners_apart(&real, &pooled, workloads.len());
        let has_event = |prefix: &Trace| !events(prefix, &workloads, prefix.duration()).is_empty();
        let distance = if real.is_empty() && pooled.is_empty() && !comparison.prefix.is_some_and(has_event) {
            Err("no trace has a change".to_owned())
        } else {
            Ok(wrong_share(&real, &pooled, partners.unwrap_or(0.0)))
        };
        let share = |events: &[Event], whose: &str| {
            mean_if_any(events.iter().map(|event| f64::from(event.is_composite())))
                .ok_or(format!("{whose} has a change"))
        };
        let one_way = |events: &[Event], whose: &str| {
            let composite = events.iter().filter(|event| event.is_composite());
            mean_if_any(composite.map(|event| f64::from(event.way != 0))).ok_or(format!("{whose} is composite"))
        };
        vec![
            Score::new("composite", distance),
            Score::new("composite_partners", partners.ok_or("no real event changes two workloads".to_owned())),
            Score::new("composite_share", share(&pooled, "no sample")),
            Score::new("composite_share_real", share(&real, "no real event")),
            Score::new("composite_one_way", one_way(&pooled, "no synthetic event")),
            Score::new("composite_one_way_real", one_way(&real, "no real event")),
        ]
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        ["composite", "composite_partners"].contains(&score).then_some(Goal::Lower)
    }
}

struct Event {
    fields: usize,
    /// 1 if all of them go up, -1 if all go down, and otherwise 0.
    way: i8,
    /// Their places among the compared ones.
    workloads: Vec<usize>,
}

impl Event {
    fn is_composite(&self) -> bool {
        self.fields > 1
    }
}

fn events(trace: &Trace, workloads: &[&ObjectKey], span: i64) -> Vec<Event> {
    let mut places = vec![None; trace.catalog().objects().len()];
    for (place, key) in workloads.iter().enumerate() {
        trace.catalog().find(key).into_iter().for_each(|object| places[object.index()] = Some(place));
    }
    let mut seconds: BTreeMap<i64, Event> = BTreeMap::new();
    for (from, change) in trace.transitions().filter(|(_, change)| (1..=span).contains(&(change.time - trace.start())))
    {
        let Some(place) = places[change.object.index()] else { continue };
        let ways = ways_of_fields(trace.catalog(), from, change.to.as_ref());
        let event = seconds.entry(change.time).or_insert(Event { fields: 0, way: ways[0], workloads: Vec::new() });
        event.fields += ways.len();
        event.way *= i8::from(ways.iter().all(|way| *way == event.way));
        event.workloads.push(place);
    }
    seconds.into_values().collect()
}

/// 1, -1 or 0 for each field that changes. There is at least one.
fn ways_of_fields(catalog: &Catalog, from: Option<&Spec>, to: Option<&Spec>) -> Vec<i8> {
    let (Some(from), Some(to)) = (from, to) else { return vec![if to.is_some() { 1 } else { -1 }] };
    let requests = from.requests.iter().zip(&to.requests).flat_map(|(from, to)| from.0.into_iter().zip(to.0));
    let numbers = requests.chain([(from.replicas.into(), to.replicas.into())]);
    let mut ways: Vec<i8> = numbers.filter(|(from, to)| from != to).map(|(from, to)| to.cmp(&from) as i8).collect();
    // A limit that moves with its request is not a second field.
    let rest =
        from.manifest != to.manifest && catalog.manifest(from.manifest).body() != catalog.manifest(to.manifest).body();
    ways.extend((rest || ways.is_empty()).then_some(0));
    ways
}

/// `partners` is the share of the composite events of a right kind that have the wrong workloads.
fn wrong_share(real: &[Event], made: &[Event], partners: f64) -> f64 {
    let mut shares: BTreeMap<(usize, i8), [f64; 2]> = BTreeMap::new();
    for (side, events) in [real, made].into_iter().enumerate() {
        for event in events {
            shares.entry((event.fields, event.way * i8::from(event.is_composite()))).or_default()[side] +=
                1.0 / events.len() as f64;
        }
    }
    let right = |(&(fields, _), [real, made]): (&(usize, i8), &[f64; 2])| {
        real.min(*made) * if fields > 1 { 1.0 - partners / 2.0 } else { 1.0 }
    };
    if shares.is_empty() { 0.0 } else { (1.0 - shares.iter().map(right).sum::<f64>()).max(0.0) }
}

/// Each event of several workloads weighs 1, which its pairs share. `None` if no real event has a pair.
fn partners_apart(real: &[Event], made: &[Event], workloads: usize) -> Option<f64> {
    let mut changes = vec![0; workloads];
    real.iter().flat_map(|event| &event.workloads).for_each(|workload| changes[*workload] += 1);
    let mut busiest_first: Vec<usize> = (0..workloads).collect();
    busiest_first.sort_by_key(|workload| std::cmp::Reverse(changes[*workload]));
    let mut places = vec![MAX_PARTNERS - 1; workloads];
    busiest_first.into_iter().take(MAX_PARTNERS).enumerate().for_each(|(place, workload)| places[workload] = place);

    let shares_of_pairs = |events: &[Event]| {
        let joint: Vec<&Event> = events.iter().filter(|event| event.workloads.len() > 1).collect();
        let mut shares = vec![0.0; MAX_PARTNERS * MAX_PARTNERS];
        for event in &joint {
            let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
            event.workloads.iter().for_each(|workload| *counts.entry(places[*workload]).or_default() += 1);
            let all = (joint.len() * event.workloads.len() * (event.workloads.len() - 1)) as f64;
            for ((one, of_one), (other, of_other)) in
                counts.iter().flat_map(|one| counts.iter().map(move |other| (one, other)))
            {
                shares[one * MAX_PARTNERS + other] += (of_one * (of_other - usize::from(one == other))) as f64 / all;
            }
        }
        shares
    };
    let alike: f64 =
        shares_of_pairs(real).into_iter().zip(shares_of_pairs(made)).map(|(real, made)| real.min(made)).sum();
    real.iter().any(|event| event.workloads.len() > 1).then_some((1.0 - alike).max(0.0))
}
