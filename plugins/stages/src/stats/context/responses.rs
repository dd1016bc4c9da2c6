//! What the input shows of each workload's autoscaler, for a scenario that changes its load.

use skx_core::{ObjectId, Observations, Pace, Response};

use super::rules::{MIN_OWN_WAITS, scale_down_waits};
use crate::load::Loads;
use crate::runs::Run;
use crate::time_scales::HOUR;

/// A recording shows how fast a workload can move only where its load moved sharply: by this ratio and this many
/// replicas, within this many seconds. Slower moves show the pace of the load, and not that of the autoscaler.
const SHARP_RATIO: f64 = 1.5;
const SHARP_REPLICAS: i64 = 2;
const SHARP_SECONDS: i64 = 600;
/// Kubernetes allows no longer window. A recording whose shortest wait is longer was too calm or too coarse to show it.
const MAX_WAIT: i64 = HOUR;

/// One change of a running workload.
#[derive(Clone, Copy)]
struct Step {
    time: i64,
    from: i64,
    to: i64,
}

/// By object of the input. What the input does not show is as in Kubernetes.
pub fn responses(observed: &Observations, loads: &Loads) -> Vec<Response> {
    let runs = Run::all(observed);
    let is_fine = runs.iter().all(|run| run.trace().sampling_step() <= SHARP_SECONDS);
    let waits_of =
        |workload: ObjectId| -> Vec<i64> { runs.iter().flat_map(|run| scale_down_waits(run.of(workload))).collect() };
    let shortest_of_all = observed.catalog.workloads().flat_map(|(workload, _)| waits_of(workload)).min();
    let response = |(workload, _)| {
        let steps: Vec<Vec<Step>> = runs.iter().map(|run| steps_of(run, workload)).collect();
        let (waits, mut response) = (waits_of(workload), Response::default());
        // One that only starts and stops once has not scaled.
        response.scales =
            steps.iter().any(|steps| !steps.is_empty()) || runs.iter().any(|run| run.of(workload).steps().count() > 2);
        response.beat = runs[0].of(workload).steps().last().map_or(runs[0].trace().start(), |(time, _)| time);
        response.most = runs.iter().flat_map(|run| run.of(workload).values()).max().map(|most| most.max(1) as u32);
        if is_fine {
            response.up = pace(&steps, 1, response.up);
            response.down = pace(&steps, -1, response.down);
        }
        let own_wait = waits.iter().copied().min().filter(|_| waits.len() >= MIN_OWN_WAITS);
        if let Some(wait) = own_wait.into_iter().chain(shortest_of_all).find(|wait| *wait < MAX_WAIT) {
            response.scale_down_wait = wait;
        }
        if let Some(follower) = loads.follower(workload).filter(|follower| follower.is_close()) {
            (response.delay, response.demand_step) = (follower.delay().max(0), Some(loads.step));
        }
        response
    };
    observed.catalog.objects().map(response).collect()
}

fn steps_of(run: &Run<'_>, workload: ObjectId) -> Vec<Step> {
    let steps = run.of(workload).0.windows(2).map(|pair| Step { time: pair[1].0, from: pair[0].1, to: pair[1].1 });
    steps.filter(|step| step.from > 0 && step.to > 0).collect()
}

/// The largest and quickest steps in `direction`, 1 or -1, or `usual` if no run has a sharp move that way.
fn pace(steps_by_run: &[Vec<Step>], direction: i64, usual: Pace) -> Pace {
    let size = |step: &Step| direction * (step.to - step.from);
    let moves = || {
        let moves = steps_by_run.iter().flat_map(|steps| steps.chunk_by(|a, b| (size(a) > 0) == (size(b) > 0)));
        moves.filter(|steps| size(&steps[0]) > 0)
    };
    if !moves().any(is_sharp) {
        return usual;
    }
    let gaps = moves().flat_map(|steps| steps.windows(2).map(|pair| pair[1].time - pair[0].time));
    // A step of one replica is a large share of a small workload by rounding alone.
    let shares = moves().flatten().filter(|step| size(step) > 1).map(|step| size(step) as f64 / step.from as f64);
    Pace {
        period: gaps.min().filter(|gap| *gap <= SHARP_SECONDS).unwrap_or(usual.period),
        replicas: moves().flatten().map(size).max().unwrap_or(1) as f64,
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
