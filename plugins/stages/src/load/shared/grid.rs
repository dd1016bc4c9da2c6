//! The times at which loads are measured in each run, and how much each of those moments counts.

use skx_core::calendar::{DAY, HOUR, Timezone};
use skx_core::{DemandRecord, ObjectId, Origin};

use crate::grid_series::{GridSeries, MAX_STEPS};
use crate::measured::Measured;
use crate::runs::Run;
use crate::time_scales::TimeScales;

/// A load is measured about once in the median gap between changes, but this many times a run at least, so that its
/// quick swings show, and [`MAX_STEPS`] at most, so that a step is more than noise.
const MIN_STEPS: i64 = 128;
/// A run of days has a step an hour or less, up to this many: over ten years of them.
const MAX_HOURS: i64 = 100_000;
/// In a continuation, a moment's weight halves this many times from the end of the run back to its start. More would
/// follow a change of behaviour sooner, and leave less to learn from.
const HALVINGS: f64 = 1.5;
/// The share of a run in which a cluster may still be warming up.
const WARM_UP: f64 = 0.15;

pub struct Grid<'a> {
    pub runs: &'a [Run<'a>],
    /// By object of the input. Empty where none is.
    measured: &'a [Option<Measured>],
    pub step: i64,
    pub tick: i64,
    /// By run, the first time and the number of times.
    spans: Vec<(i64, usize)>,
    pub origin: Origin,
}

impl<'a> Grid<'a> {
    pub fn new(runs: &'a [Run<'a>], measured: &'a [Option<Measured>], scales: &TimeScales, origin: Origin) -> Self {
        // Replicas that keep a strict schedule look as if they were seldom sampled. Readings of a demand show otherwise.
        let tick = measured.iter().flatten().map(|own| own.period).fold(scales.tick, i64::min);
        let scales = TimeScales { tick, ..*scales };
        let mut step = scales.gap.clamp(scales.duration / MAX_STEPS, scales.duration / MIN_STEPS);
        if scales.duration >= DAY - HOUR {
            // The step must divide a day, and be short enough for the edges of a working day.
            step = if step > HOUR / 2 {
                HOUR
            } else if step > HOUR / 4 {
                HOUR / 2
            } else {
                HOUR / 4
            };
        }
        let longest = runs.iter().map(|run| run.trace().duration()).max().unwrap_or(0);
        let step = scales.in_whole_ticks(step.max(longest / MAX_HOURS));
        let span = |run: &Run<'_>| {
            let trace = run.trace();
            // The last time is the input's last tick, where a continuation takes over.
            let last_change = trace.later_changes().last().map_or(trace.end(), |change| change.time);
            let last = trace.end() - (trace.end() - last_change) % tick;
            let steps = (last - trace.start() + step - 1) / step;
            (last - steps * step, steps as usize + 1)
        };
        Self { runs, measured, step, tick, spans: runs.iter().map(span).collect(), origin }
    }

    pub fn measured(&self, workload: ObjectId) -> Option<&'a Measured> {
        self.measured.get(workload.index())?.as_ref()
    }

    /// A workload's replicas or, if its demand is measured, those that this asks for on average.
    pub fn level_at(&self, run: usize, workload: ObjectId, time: i64) -> Option<f64> {
        match self.measured(workload).and_then(|own| own.demand[run].at(time)) {
            Some(demand) => Some(demand + DemandRecord::ROUNDING),
            None => self.runs[run].settled_at(workload, time).map(|replicas| replicas as f64),
        }
    }

    /// That level in one run. Where the run lacks it, it stays as it opens in the first run that has it.
    pub fn replicas_at(&self, run: usize, workload: ObjectId, time: i64) -> f64 {
        let elsewhere = || self.runs.iter().find_map(|other| other.of(workload).values().next());
        self.level_at(run, workload, time).unwrap_or_else(|| elsewhere().unwrap_or(0) as f64)
    }

    /// By run, the series of its times.
    pub fn times(&self) -> Vec<GridSeries> {
        self.measure(|_, time| time as f64)
    }

    /// By run, `value` of the run and each time.
    pub fn measure(&self, value: impl Fn(usize, i64) -> f64) -> Vec<GridSeries> {
        let series = |(run, &(first, count)): (usize, &(i64, usize))| {
            let values = (0..count as i64).map(|index| value(run, first + index * self.step)).collect();
            GridSeries { first, step: self.step, values }
        };
        self.spans.iter().enumerate().map(series).collect()
    }

    /// By run, how much each moment says about the output.
    pub fn weights(&self) -> Vec<Vec<f64>> {
        weights(&self.times(), self.origin)
    }

    /// The same runs by the local clock, with as many steps.
    pub fn in_local_time(&self, runs: &[GridSeries]) -> Vec<GridSeries> {
        let zone = self.timezone();
        let local = |run: &GridSeries| {
            let first = zone.local(run.last_time()) - (run.last_time() - run.first);
            let values = (0..run.len() as i64).map(|index| run.at(zone.utc(first + index * run.step))).collect();
            GridSeries { first, step: run.step, values }
        };
        runs.iter().map(local).collect()
    }

    pub fn timezone(&self) -> &'a Timezone {
        self.runs[0].trace().timezone()
    }
}

/// In the continuation of a single run the latest moments count most, and the first little, since a recording often
/// begins with a cluster that is warming up.
pub fn weights(runs: &[GridSeries], origin: Origin) -> Vec<Vec<f64>> {
    let is_continued = origin == Origin::LastState && runs.len() == 1;
    let weight = |share: f64| if is_continued { (HALVINGS * (share - 1.0)).exp2() * warmed_up(share) } else { 1.0 };
    let of_run = |count: usize| (0..count).map(|index| weight((index as f64 + 0.5) / count as f64)).collect();
    runs.iter().map(|run| of_run(run.len())).collect()
}

/// From 0 at the start of a run to 1, at this share of it.
pub fn warmed_up(share: f64) -> f64 {
    (share / WARM_UP).min(1.0).powi(2)
}
