//! What the input shows of each workload's autoscaler, for a scenario that changes its load.

use skx_core::summary::median;
use skx_core::{ObjectId, Observations, Pace, Response};

use super::rules::{MIN_OWN_WAITS, scale_down_waits};
use crate::load::Loads;
use crate::runs::{Run, stays_retired};
use crate::time_scales::HOUR;

/// A recording shows how fast a workload can move only where its load moved sharply: by this ratio and this many
/// replicas, within this many seconds. Slower moves show the pace of the load, and not that of the autoscaler.
const SHARP_RATIO: f64 = 1.5;
const SHARP_REPLICAS: i64 = 2;
const SHARP_SECONDS: i64 = 600;
/// Kubernetes allows no longer window. A recording whose shortest wait is longer was too calm or too coarse to show it.
const MAX_WAIT: i64 = HOUR;

/// Under a higher load, moves that were too small for a whole replica become steps. So a workload follows its load this
/// many times as finely as the recording shows: in time, and in size if its usual step is within Kubernetes' tolerance.
const FINER: f64 = 4.0;

/// One change of a running workload.
#[derive(Clone, Copy)]
struct Step {
    time: i64,
    from: i64,
    to: i64,
}

/// By object of the input. What the input does not show is as in Kubernetes.
pub fn responses(observed: &Observations, loads: &Loads, slot: i64) -> Vec<Response> {
    let runs = Run::all(observed);
    let is_fine = runs.iter().all(|run| run.trace().sampling_step() <= SHARP_SECONDS);
    let waits_of =
        |workload: ObjectId| -> Vec<i64> { runs.iter().flat_map(|run| scale_down_waits(run.of(workload))).collect() };
    let shortest_of_all = observed.catalog.workloads().flat_map(|(workload, _)| waits_of(workload)).min();
    let steps: Vec<Vec<Vec<Step>>> = observed
        .catalog
        .objects()
        .map(|(workload, _)| runs.iter().map(|run| steps_of(run, workload)).collect())
        .collect();
    let [quickest_up, quickest_down] = [1, -1].map(|direction| steps.iter().flat_map(|own| gaps(own, direction)).min());
    let response = |((workload, _), steps): ((ObjectId, _), &Vec<Vec<Step>>)| {
        let (waits, mut response) = (waits_of(workload), Response::default());
        // One that only starts and stops once has not scaled.
        response.scales =
            steps.iter().any(|steps| !steps.is_empty()) || runs.iter().any(|run| run.of(workload).steps().count() > 2);
        response.scales &= !stays_retired(observed, &runs, workload, slot);
        response.beat = runs[0].of(workload).steps().last().map_or(runs[0].trace().start(), |(time, _)| time);
        response.most = runs.iter().flat_map(|run| run.of(workload).values()).max().map(|most| most.max(1) as u32);
        if is_fine {
            response.up = pace(steps, 1, quickest_up, response.up);
            response.down = pace(steps, -1, quickest_down, response.down);
        }
        let own_wait = waits.iter().copied().min().filter(|_| waits.len() >= MIN_OWN_WAITS);
        if let Some(wait) = own_wait.into_iter().chain(shortest_of_all).find(|wait| *wait < MAX_WAIT) {
            response.scale_down_wait = wait;
        }
        let shares = moves(steps, 1).flatten().map(|step| (step.to - step.from) as f64 / step.from as f64);
        if let Some(usual) = median(shares).filter(|usual| *usual < response.tolerance) {
            response.tolerance = usual / FINER;
        }
        if let Some(follower) = loads.follower(workload).filter(|follower| follower.is_close()) {
            (response.delay, response.demand_step) =
                (follower.delay().max(0), Some((loads.step / FINER as i64).max(1)));
        }
        response
    };
    observed.catalog.objects().zip(&steps).map(response).collect()
}

fn steps_of(run: &Run<'_>, workload: ObjectId) -> Vec<Step> {
    let steps = run.of(workload).points.windows(2).map(|pair| Step { time: pair[1].0, from: pair[0].1, to: pair[1].1 });
    steps.filter(|step| step.from > 0 && step.to > 0).collect()
}

/// Each stretch of steps that all go in `direction`, 1 or -1.
fn moves(steps_by_run: &[Vec<Step>], direction: i64) -> impl Iterator<Item = &[Step]> {
    let way = |step: &Step| (step.to - step.from).signum();
    let all = steps_by_run.iter().flat_map(move |steps| steps.chunk_by(move |a, b| way(a) == way(b)));
    all.filter(move |steps| way(&steps[0]) == direction)
}

/// The seconds from each step of such a stretch to the next.
fn gaps(steps_by_run: &[Vec<Step>], direction: i64) -> impl Iterator<Item = i64> {
    moves(steps_by_run, direction).flat_map(|steps| steps.windows(2).map(|pair| pair[1].time - pair[0].time))
}

/// The largest and quickest steps in `direction`, or `usual` if no run has a sharp move that way. A workload with few
/// gaps takes `quickest`, the shortest of any workload.
fn pace(steps_by_run: &[Vec<Step>], direction: i64, quickest: Option<i64>, usual: Pace) -> Pace {
    if !moves(steps_by_run, direction).any(is_sharp) {
        return usual;
    }
    let (steps, gaps) = (|| moves(steps_by_run, direction).flatten(), || gaps(steps_by_run, direction));
    let size = |step: &Step| (step.to - step.from).abs();
    let shortest = if gaps().count() >= MIN_OWN_WAITS { gaps().min() } else { quickest };
    // A step of one replica is a large share of a small workload by rounding alone.
    let shares = steps().filter(|step| size(step) > 1).map(|step| size(step) as f64 / step.from as f64);
    Pace {
        period: shortest.filter(|gap| *gap <= SHARP_SECONDS).unwrap_or(usual.period),
        replicas: steps().map(size).max().unwrap_or(1) as f64,
        share: shares.fold(0.0, f64::max),
    }
}

/// Whether some of these steps, which all go one way, make a sharp move.
fn is_sharp(steps: &[Step]) -> bool {
    steps.iter().enumerate().any(|(index, first)| {
        let last = steps[index + steps[index..].partition_point(|step| step.time - first.time < SHARP_SECONDS) - 1];
        let (low, high) = (first.from.min(last.to), first.from.max(last.to));
        high - low >= SHARP_REPLICAS && high as f64 >= SHARP_RATIO * low as f64
    })
}
