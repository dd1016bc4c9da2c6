//! The numbers behind `generate --plot`.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use skx_core::summary::nearest_rank;
use skx_core::{Length, Model, ObjectId, Result, Trace};
use skx_formats::{PodCount, pod_counts};
use skx_report::PodsPanel;

/// About one for every three pixels.
const CELLS: i64 = 360;
/// The samples are made again for the plot, and more would hardly move its band.
const MAX_SAMPLES: usize = 100;
const WORKLOADS: usize = 6;
/// Before a continuation, the input is shown for this many times its length at most.
const PAST_SPANS: i64 = 3;

/// For the total and then each chosen workload, the most pods in each cell of a trace's time.
type Curves = Vec<Vec<f64>>;

/// The total of all pods, and then the workloads whose replicas move most. Also gives how many samples they show.
pub fn panels(model: &Model, samples: usize, length: Length) -> Result<(Vec<PodsPanel>, usize)> {
    let (observed, samples) = (model.observed(), samples.min(MAX_SAMPLES));
    let (input, chosen) = (&observed.traces[0], busiest(&observed.traces[0]));
    let of_sample = |index: usize| {
        let trace = Trace::collect(&model.sample(index, length)?)?;
        Ok((curves(&trace, &chosen, trace.start()..trace.end()), trace.duration()))
    };
    let (made, durations): (Vec<Curves>, Vec<i64>) =
        (0..samples).into_par_iter().map(of_sample).collect::<Result<_>>()?;
    // Samples that start from other runs, or count events, may be of other lengths.
    let (span, start) = (durations.iter().copied().min().unwrap_or(0), observed.origin.time(input));
    let shown = input.start().max(start - PAST_SPANS * span)..input.end().min(start + span);
    let recorded = curves(input, &chosen, shown.clone());
    let names =
        ["all pods".to_owned()].into_iter().chain(chosen.iter().map(|id| input.catalog().key(*id).namespaced_name()));
    let panel = |(place, name): (usize, String)| {
        let band = |cell: i64| {
            let at = |(own, duration): (&Curves, &i64)| own[place][(cell * span / (*duration).max(1)) as usize];
            (middle(cell, span), [5, 50, 95].map(|percent| nearest_rank(made.iter().zip(&durations).map(at), percent)))
        };
        PodsPanel {
            name,
            input: timed(&recorded[place], shown.start - start, shown.end - shown.start),
            band: (0..CELLS).map(band).collect(),
            example: timed(&made[0][place], 0, durations[0]),
        }
    };
    Ok((names.enumerate().map(panel).collect(), samples))
}

fn middle(cell: i64, duration: i64) -> f64 {
    (cell as f64 + 0.5) * duration as f64 / CELLS as f64
}

fn timed(values: &[f64], start: i64, duration: i64) -> Vec<(f64, f64)> {
    values.iter().zip(0..).map(|(value, cell)| (start as f64 + middle(cell, duration), *value)).collect()
}

fn busiest(trace: &Trace) -> Vec<ObjectId> {
    let mut moved: BTreeMap<ObjectId, u64> = BTreeMap::new();
    for (before, change) in trace.transitions().filter(|(_, change)| trace.catalog().key(change.object).is_workload()) {
        if let Some((before, after)) = before.zip(change.to.as_ref()) {
            *moved.entry(change.object).or_default() += u64::from(before.replicas.abs_diff(after.replicas));
        }
    }
    let mut workloads: Vec<ObjectId> = moved.keys().copied().collect();
    workloads.sort_by_key(|workload| std::cmp::Reverse(moved[workload]));
    workloads.truncate(WORKLOADS);
    workloads
}

fn curves(trace: &Trace, chosen: &[ObjectId], times: Range<i64>) -> Curves {
    let counts = pod_counts(trace);
    let of_one = |workload: &ObjectId| Vec::from_iter(counts.iter().copied().filter(|count| count.object == *workload));
    let workloads = chosen.iter().map(|workload| most_in_cells(&of_one(workload), &times));
    [most_in_cells(&counts, &times)].into_iter().chain(workloads).collect()
}

/// The most, so that a spike that is shorter than a cell still shows.
fn most_in_cells(counts: &[PodCount], times: &Range<i64>) -> Vec<f64> {
    let (mut replicas, mut total) = (BTreeMap::new(), 0.0);
    let mut seconds = counts.chunk_by(|a, b| a.time == b.time).peekable();
    let most_in = |cell: i64| {
        let (end, mut most) = (times.start + (times.end - times.start) * (cell + 1) / CELLS, total);
        while let Some(second) = seconds.next_if(|second| second[0].time <= end) {
            for count in second {
                total +=
                    f64::from(count.replicas) - f64::from(replicas.insert(count.object, count.replicas).unwrap_or(0));
            }
            most = if second[0].time <= times.start { total } else { f64::max(most, total) };
        }
        most
    };
    (0..CELLS).map(most_in).collect()
}
