//! What one workload did: how long it was in each situation, and which steps it took from there.

use std::collections::BTreeMap;

use skx_core::calendar::DAY;
use skx_core::summary::{extremes, weighted_mean};
use skx_core::{DemandRecord, Origin, ScaledWorkload, WalkStart};

use super::situation::{Memory, Situation, Units, shortfall};
use super::ticks::{Ticks, next_tick};
use crate::runs::sat_at_maximum;

/// A spread of less than this is rounding, and is no unit to measure a shortfall in.
const MIN_SPREAD: f64 = 0.25;

/// The sampling steps that were spent in a situation, and the steps up and down that ended them. All are weighted.
#[derive(Debug, Clone, Copy)]
pub struct Exposure {
    pub situation: Situation,
    pub ticks: f64,
    pub steps: [f64; 2],
}

pub struct History {
    pub units: Units,
    pub exposures: Vec<Exposure>,
    /// Its steps up, and down. Each is a size after the shortfall at which it came, and the least shortfall is first.
    pub steps: [Vec<(f64, i64)>; 2],
    /// The least and the greatest shortfall that it may be left with: those that it was, and up to twice those where
    /// its demand explains less than three quarters of it.
    pub band: (f64, f64),
    /// The most replicas, if it sat there again and again, and its load is the recorded one.
    pub maximum: Option<i64>,
    /// By record: a time from which its sampling steps count, its end, and what it remembered then.
    pub phases: Vec<i64>,
    endings: Vec<(i64, Memory)>,
}

impl History {
    /// A moment's weight halves `halvings` times from the end of its record back to the start.
    pub fn of(workload: &ScaledWorkload, ticks: &Ticks, halvings: f64) -> Self {
        let (units, explained) = units(workload, ticks.length);
        let (exposures, steps, phases, endings) = Default::default();
        let maximum = sat_at_maximum(workload.records.iter().map(|own| (&own.replicas, own.end)));
        let maximum = maximum.filter(|_| !workload.changes_load);
        let mut history = Self { units, exposures, steps, band: (0.0, 0.0), maximum, phases, endings };
        let mut exposures = BTreeMap::new();
        for (run, record) in workload.records.iter().enumerate() {
            let last_change = record.replicas.points().last().map_or(record.end, |(time, _)| *time);
            let phase = ticks.phases.as_ref().map_or(last_change, |phases| phases[run]);
            history.add(record, phase, halvings, &mut exposures);
        }
        history.exposures = exposures.into_values().collect();
        for steps in &mut history.steps {
            steps.sort_by(|a, b| a.0.total_cmp(&b.0));
            steps.shrink_to_fit();
        }
        let slack = 1.0 / (explained + 0.25).clamp(0.5, 1.0);
        // One that only moves by six replicas cannot come nearer than three.
        let half_step = history.steps.iter().flatten().map(|(_, size)| size.abs()).min().unwrap_or(1) as f64 / 2.0;
        history.band = ((slack * history.band.0).min(-half_step), (slack * history.band.1).max(half_step));
        history
    }

    fn add(&mut self, record: &DemandRecord, phase: i64, halvings: f64, exposures: &mut BTreeMap<Situation, Exposure>) {
        let (tick, start) = (self.units.tick, start_of(record));
        let (mut memory, mut replicas) = (Memory::new(start), record.replicas.at(start).unwrap_or(0));
        let mut time = next_tick(start + 1, phase, tick);
        while let Some(demand) = record.demand.at(time).filter(|_| time <= record.end) {
            let (situation, lasts_until) = memory.look(&self.units, time, demand, replicas);
            let next_demand = record.demand.next_change(time).unwrap_or(i64::MAX);
            let until = next_tick(lasts_until.min(next_demand).min(record.end + 1), phase, tick);
            let step = record.replicas.after(memory.last_step.0).first().filter(|(made, _)| *made < until);
            let until = step.map_or(until, |(made, _)| next_tick(made.max(&time) + 1, phase, tick));

            let weight = (halvings * (time - record.end) as f64 / (record.end - start) as f64).exp2();
            let exposure = exposures.entry(situation).or_insert(Exposure { situation, ticks: 0.0, steps: [0.0; 2] });
            exposure.ticks += weight * ((until - time) / tick) as f64;
            let before = shortfall(demand, replicas);
            if let Some(&(made, to)) = step {
                exposure.steps[usize::from(to < replicas)] += weight;
                self.steps[usize::from(to < replicas)].push((before, to - replicas));
                memory.last_step = (made, to - replicas);
                replicas = to;
            }
            let waited = (until - time > tick).then_some(before);
            self.band = extremes([self.band.0, self.band.1, shortfall(demand, replicas)].into_iter().chain(waited));
            time = until;
        }
        self.phases.push(phase);
        self.endings.push((record.end, memory));
    }

    pub fn memory_at(&self, start: &WalkStart) -> Memory {
        let (end, memory) = self.endings[start.trace];
        if start.origin == Origin::LastState { memory.later(start.time - end) } else { Memory::new(start.time) }
    }
}

/// When the workload first ran.
pub fn start_of(record: &DemandRecord) -> i64 {
    record.replicas.points().first().map_or(record.end, |(time, _)| *time).max(record.replicas.late_start())
}

/// They come with the share of the variance of its replicas that its demand explains.
fn units(workload: &ScaledWorkload, tick: i64) -> (Units, f64) {
    let records = &workload.records;
    // Its demand, its replicas, and for how long it had that demand.
    let mut stays = Vec::new();
    for record in records {
        let start = record.replicas.late_start();
        for pair in record.demand.points().windows(2).filter(|pair| pair[0].0 >= start) {
            stays.extend(record.replicas.at(pair[0].0).map(|replicas| (pair[0].1, replicas, pair[1].0 - pair[0].0)));
        }
    }
    let mean = |of: &dyn Fn(f64, i64) -> f64| {
        weighted_mean(stays.iter().map(|&(demand, replicas, lasted)| (of(demand, replicas), lasted as f64)))
    };
    let (usual, unexplained) = (mean(&|_, own| own as f64), mean(&|demand, own| shortfall(demand, own).powi(2)));
    let units = Units {
        tick,
        renewal: stays.iter().map(|(.., lasted)| *lasted).min().unwrap_or(tick),
        spread: unexplained.sqrt().max(MIN_SPREAD),
        usual,
        timezone: records
            .iter()
            .any(|own| own.demand.points().first().is_some_and(|(start, _)| own.end - start >= 2 * DAY))
            .then(|| workload.timezone.clone()),
        fewest: i64::from(!workload.sleeps()),
    };
    (units, 1.0 - unexplained / mean(&|_, own| (own as f64 - usual).powi(2)).max(f64::MIN_POSITIVE))
}
