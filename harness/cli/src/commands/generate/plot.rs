//! The numbers behind `generate --plot`.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use skx_core::calendar::{DAY, WEEK};
use skx_core::summary::{sample_quantile, sorted};
use skx_core::{Length, Measure, Model, ObjectId, Result, Trace};
use skx_formats::{PodCount, pod_counts};
use skx_report::SamplesPanel;

/// About one for every three pixels.
const CELLS: i64 = 360;
/// The samples are made again for the plot, and more would hardly move its band.
pub const MAX_SAMPLES: usize = 100;
const WORKLOADS: usize = 6;
/// Before a continuation, the input is shown for this many times its length at most.
const PAST_SPANS: i64 = 3;

/// What one panel counts: a measure of one workload, or of all pods.
type Subject = (Option<ObjectId>, Measure);
/// For each subject, its most in each cell of a trace's time.
type Curves = Vec<Vec<f64>>;

pub struct Panels {
    pub totals: Vec<SamplesPanel>,
    pub workloads: Vec<SamplesPanel>,
    /// Whether the input is drawn at other dates than its own.
    pub is_input_moved: bool,
}

/// The totals of pods and requests, and the workloads that request most. `input` is drawn beside them.
pub fn panels(model: &Model, samples: usize, length: Length, input: Option<&Trace>) -> Result<Panels> {
    let first = Trace::collect(&model.sample(0, length)?)?;
    let subjects = subjects(&first);
    let of_sample = |index: usize| {
        let trace = Trace::collect(&model.sample(index, length)?)?;
        Ok((curves(&trace, &subjects, trace.start()..trace.end()), trace.duration()))
    };
    let (made, durations): (Vec<Curves>, Vec<i64>) =
        (0..samples).into_par_iter().map(of_sample).collect::<Result<_>>()?;
    // Samples that start from other runs, or count events, may be of other lengths.
    let span = durations.iter().copied().min().unwrap_or(0);
    let start = input.map_or(0, |input| like_moment(input, first.start(), span));
    let shown = input.map_or(0..0, |input| {
        let past = if start == input.end() { PAST_SPANS * span } else { 0 };
        input.start().max(start - past)..input.end().min(start + span)
    });
    let recorded = input.map(|input| curves(input, &subjects, shown.clone()));
    let panel = |(place, &(workload, measure)): (usize, &Subject)| {
        let band = |cell: i64| {
            let at = |(own, duration): (&Curves, &i64)| own[place][(cell * span / (*duration).max(1)) as usize];
            let values = sorted(made.iter().zip(&durations).map(at));
            (middle(cell, span), [5, 50, 95].map(|percent| sample_quantile(&values, percent)))
        };
        let (of_all, unit) = match measure {
            Measure::Replicas => ("all pods", "pods"),
            _ => (measure.total_name(), measure.unit().0),
        };
        let input = recorded.as_ref().map(|own| timed(&own[place], shown.start - start, shown.end - shown.start));
        SamplesPanel {
            name: workload.map_or(of_all.to_owned(), |workload| first.catalog().key(workload).namespaced_name()),
            unit,
            input: input.unwrap_or_default(),
            band: (0..CELLS).map(band).collect(),
            example: timed(&made[0][place], 0, durations[0]),
        }
    };
    let mut totals: Vec<SamplesPanel> = subjects.iter().enumerate().map(panel).collect();
    let workloads = totals.split_off(subjects.partition_point(|(workload, _)| workload.is_none()));
    Ok(Panels { totals, workloads, is_input_moved: start != first.start() })
}

/// The time of the input that is drawn at the samples' start. For samples that open after its end, it is the latest
/// with that weekday and hour, or else that hour, which their span fits after.
fn like_moment(input: &Trace, opens: i64, span: i64) -> i64 {
    if opens <= input.end() {
        return opens;
    }
    let latest = |period: i64, by: i64| by - (by - opens).rem_euclid(period);
    let choices = [latest(WEEK, input.end() - span), latest(WEEK, input.end() - 1), latest(DAY, input.end() - span)];
    choices.into_iter().find(|time| *time >= input.start()).unwrap_or(latest(DAY, input.end() - 1))
}

fn middle(cell: i64, duration: i64) -> f64 {
    (cell as f64 + 0.5) * duration as f64 / CELLS as f64
}

fn timed(values: &[f64], start: i64, duration: i64) -> Vec<(f64, f64)> {
    values.iter().zip(0..).map(|(value, cell)| (start as f64 + middle(cell, duration), *value)).collect()
}

/// Of all its pods together, in the unit that people read.
fn amount(count: &PodCount, measure: Measure) -> f64 {
    let per_pod = measure.resource().map_or(1, |resource| count.requests[resource as usize].unwrap_or(0));
    f64::from(count.replicas) * per_pod as f64 / measure.unit().1
}

/// The totals first. Then the workloads with the largest share of any resource at their peaks, each in that resource.
fn subjects(sample: &Trace) -> Vec<Subject> {
    let counts = pod_counts(sample);
    let is_used =
        |measure: &Measure| *measure == Measure::Replicas || counts.iter().any(|own| amount(own, *measure) > 0.0);
    let measures: Vec<Measure> = Measure::ALL.into_iter().filter(is_used).collect();
    let mut shares: BTreeMap<ObjectId, (f64, Measure)> = BTreeMap::new();
    // Pods only count where nothing is requested.
    for &measure in &measures[usize::from(measures.len() > 1)..] {
        let mut peaks: BTreeMap<ObjectId, f64> = BTreeMap::new();
        for count in counts.iter().filter(|count| sample.catalog().key(count.object).is_workload()) {
            let peak = peaks.entry(count.object).or_default();
            *peak = peak.max(amount(count, measure));
        }
        let all = peaks.values().sum::<f64>().max(f64::MIN_POSITIVE);
        for (workload, peak) in peaks {
            let largest = shares.entry(workload).or_insert((0.0, measure));
            if peak / all > largest.0 + 1e-9 {
                *largest = (peak / all, measure);
            }
        }
    }
    let mut workloads = Vec::from_iter(shares);
    workloads.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0));
    let workloads = workloads.into_iter().take(WORKLOADS).map(|(workload, (_, measure))| (Some(workload), measure));
    measures.into_iter().map(|measure| (None, measure)).chain(workloads).collect()
}

fn curves(trace: &Trace, subjects: &[Subject], times: Range<i64>) -> Curves {
    let counts = pod_counts(trace);
    let curve = |&(workload, measure): &Subject| {
        let own = counts.iter().filter(|count| workload.is_none_or(|workload| count.object == workload));
        most_in_cells(&own.copied().collect::<Vec<_>>(), measure, &times)
    };
    subjects.iter().map(curve).collect()
}

/// The most, so that a spike that is shorter than a cell still shows.
fn most_in_cells(counts: &[PodCount], measure: Measure, times: &Range<i64>) -> Vec<f64> {
    let (mut amounts, mut total) = (BTreeMap::new(), 0.0);
    let mut seconds = counts.chunk_by(|a, b| a.time == b.time).peekable();
    let most_in = |cell: i64| {
        let (end, mut most) = (times.start + (times.end - times.start) * (cell + 1) / CELLS, total);
        while let Some(second) = seconds.next_if(|second| second[0].time <= end) {
            for count in second {
                total += amount(count, measure) - amounts.insert(count.object, amount(count, measure)).unwrap_or(0.0);
            }
            most = if second[0].time <= times.start { total } else { f64::max(most, total) };
        }
        most
    };
    (0..CELLS).map(most_in).collect()
}
