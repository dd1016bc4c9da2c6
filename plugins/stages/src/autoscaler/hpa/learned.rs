//! The settings that a workload's recorded steps show, for one whose HPA is not known.

use skx_core::{PolicyUnit, ScaledWorkload, ScalingPolicy};

use super::settings::{Direction, Settings};
use crate::scale_down::{MIN_TIMES, ScaleDownWaits};

/// A recording shows how fast a workload can move only where its load moved sharply: by half and by two replicas, within
/// this many seconds. Slower moves show the pace of the load, and not that of the autoscaler.
const SHARP_SECONDS: i64 = 600;

/// One change of a running workload.
#[derive(Clone, Copy)]
struct Step {
    time: i64,
    from: i64,
    to: i64,
}

impl Step {
    fn size(&self) -> i64 {
        (self.to - self.from).abs()
    }

    fn share(&self) -> f64 {
        self.size() as f64 / self.from as f64
    }
}

/// Steps in a row that all go one way.
type Move = Vec<Step>;

/// By workload. What the input does not show is as in `defaults`.
pub fn settings(workloads: &[ScaledWorkload], defaults: &Settings) -> Vec<Settings> {
    let waits = ScaleDownWaits::of_workloads(workloads);
    let [ups, downs] = [1, -1].map(|sign| workloads.iter().map(|own| moves(own, sign)).collect::<Vec<_>>());
    let [quickest_up, quickest_down] = [&ups, &downs].map(|all| all.iter().flat_map(|own| gaps(own)).min());
    let learn = |workload: usize| {
        let (up, down) = (&ups[workload], &downs[workload]);
        let direction = |moves: &[Move], quickest: Option<i64>, usual: &Direction| Direction {
            policies: policies(moves, quickest).unwrap_or_else(|| usual.policies.clone()),
            // Its demand is inferred from replicas that have already passed the tolerance, and would pass it twice.
            tolerance: 0.0,
            ..*usual
        };
        Settings {
            has_behavior: true,
            up: direction(up, quickest_up, &defaults.up),
            down: Direction { window: waits.of(workload), ..direction(down, quickest_down, &defaults.down) },
        }
    };
    (0..workloads.len()).map(learn).collect()
}

/// Those that go up for a `sign` of 1, and down for -1.
fn moves(workload: &ScaledWorkload, sign: i64) -> Vec<Move> {
    let (way, mut moves) = (|step: &Step| (step.to - step.from).signum(), Vec::new());
    for record in &workload.records {
        let steps =
            record.replicas.points().windows(2).map(|pair| Step { time: pair[1].0, from: pair[0].1, to: pair[1].1 });
        let steps: Vec<Step> = steps.filter(|step| step.from > 0 && step.to > 0).collect();
        moves.extend(steps.chunk_by(|a, b| way(a) == way(b)).filter(|own| way(&own[0]) == sign).map(<[Step]>::to_vec));
    }
    moves
}

/// The seconds from each step of a move to the next.
fn gaps(moves: &[Move]) -> impl Iterator<Item = i64> {
    moves.iter().flat_map(|steps| steps.windows(2).map(|pair| pair[1].time - pair[0].time))
}

/// They allow its largest steps, as often as its quickest came, if it made any sharp move. A workload with few gaps
/// takes `quickest`, the shortest of any workload.
fn policies(moves: &[Move], quickest: Option<i64>) -> Option<Vec<ScalingPolicy>> {
    let shortest = if gaps(moves).count() >= MIN_TIMES { gaps(moves).min() } else { quickest };
    let period = shortest.filter(|gap| *gap < SHARP_SECONDS && moves.iter().any(|steps| is_sharp(steps)))?;
    let steps = || moves.iter().flatten();
    let (largest, most) = (steps().map(Step::size).max()?, steps().map(|step| step.from.max(step.to)).max()?);
    // Above its recorded size, its steps grow in proportion. A step of one replica is a large share of a small workload
    // by rounding alone.
    let share = steps().filter(|step| step.size() > 1).map(Step::share).fold(largest as f64 / most as f64, f64::max);
    let policy = |(unit, value)| ScalingPolicy { unit, value, period_seconds: period as u32 };
    Some([(PolicyUnit::Pods, largest as u32), (PolicyUnit::Percent, (100.0 * share) as u32)].map(policy).to_vec())
}

fn is_sharp(steps: &[Step]) -> bool {
    steps.iter().enumerate().any(|(index, first)| {
        let last = steps[index + steps[index..].partition_point(|step| step.time - first.time < SHARP_SECONDS) - 1];
        let (low, high) = (first.from.min(last.to), first.from.max(last.to));
        high - low >= 2 && 2 * high >= 3 * low
    })
}
