//! The loads that drive the workloads. `docs/generator.md` explains the model.

mod analogues;
mod course;
mod cycle;
mod follower;
mod grid;
mod groups;
mod model;
mod path;
mod periods;
mod recorded;
mod series;

use std::sync::Arc;

use rayon::prelude::*;
use skx_core::{ObjectId, Observations, Seed, WalkStart};

pub use self::follower::Follower;
use self::grid::Grid;
use self::groups::{Mover, movers};
pub use self::model::LoadPart;
pub use self::path::{DrawnPath, LoadPath};
use self::periods::Periods;
pub use self::recorded::Doubtful;
use self::recorded::{Load, SharedLoads, totals};
use crate::runs::{Run, stays_retired};
use crate::time_scales::TimeScales;

/// A workload outside all groups is a load of its own if the calendar foretells this share of its swings. Otherwise the
/// forest, which learns from all workloads, does better than a model of its past alone.
const MIN_OWN_CYCLE_GAIN: f64 = 0.6;
/// So is one that keeps a schedule: the calendar foretells this share of it, and its group's load does not.
const SCHEDULE_GAIN: f64 = 0.9;
/// Up and down in each of two turns. With fewer, there is nothing to compare.
const MIN_CYCLE_CHANGES: usize = 4;
/// Any other follows the main load if that explains this share of it. The forest finds out how much to make of it.
const MIN_EXPLAINED: f64 = 0.05;

#[derive(Default)]
pub struct Loads {
    loads: Vec<Load>,
    /// By object of the input.
    followers: Vec<Option<Follower>>,
    /// Whether most changes of replicas are those of workloads that keep close to a load.
    pub drive_the_cluster: bool,
    /// Whether any group was found whose load may be chance.
    pub has_doubtful: bool,
    /// The seconds between two values of a load.
    pub step: i64,
}

impl Loads {
    pub fn find(
        observed: &Observations,
        runs: &[Run<'_>],
        scales: &TimeScales,
        parts: &[LoadPart],
        doubtful: Doubtful,
    ) -> Self {
        let grid = Grid::new(runs, scales, observed.origin);
        // The end of a retired workload is no fall of the load.
        let workloads = observed.catalog.workloads().map(|(workload, _)| workload);
        let movers = movers(&grid, workloads.filter(|workload| !stays_retired(observed, runs, *workload, scales.slot)));
        let SharedLoads { groups, mut loads, has_doubtful } = SharedLoads::find(&grid, &movers, parts, doubtful);
        let mut load_of = vec![None; observed.catalog.objects().len()];
        for (load, group) in groups.iter().enumerate() {
            group.members.iter().for_each(|(workload, _)| load_of[workload.index()] = Some(load));
        }

        let own_load = |mover: &Mover| {
            let own = [(mover.workload, 1.0)];
            let gain = || Periods::of_calendar(&totals(&grid, &own), &grid.weights()).gain();
            let explained = |load: usize| Follower::fit(&grid, mover.workload, load, &loads[load].paths).explained;
            let has_cycle = || match load_of[mover.workload.index()] {
                None => gain() > MIN_OWN_CYCLE_GAIN,
                Some(load) => gain() > SCHEDULE_GAIN && explained(load) < SCHEDULE_GAIN,
            };
            (mover.changes >= MIN_CYCLE_CHANGES && has_cycle())
                .then(|| (mover.workload, Load::learn(&grid, &own, parts)))
        };
        for (workload, load) in movers.par_iter().filter_map(own_load).collect::<Vec<_>>() {
            load_of[workload.index()] = Some(loads.len());
            loads.push(load);
        }

        let fit = |mover: &Mover| {
            let own = load_of[mover.workload.index()];
            let load = own.or((!groups.is_empty()).then_some(0))?;
            let follower = Follower::fit(&grid, mover.workload, load, &loads[load].paths);
            (own.is_some() || follower.explained > MIN_EXPLAINED).then_some(follower)
        };
        let (mut followers, mut driven, mut all) = (vec![None; load_of.len()], 0, 0);
        for (mover, follower) in movers.iter().zip(movers.par_iter().map(fit).collect::<Vec<_>>()) {
            all += mover.changes;
            driven += if follower.as_ref().is_some_and(Follower::is_close) { mover.changes } else { 0 };
            followers[mover.workload.index()] = follower;
        }
        Self { loads, followers, has_doubtful, drive_the_cluster: 2 * driven > all, step: grid.step }
    }

    pub fn is_empty(&self) -> bool {
        self.loads.is_empty()
    }

    pub fn follower(&self, workload: ObjectId) -> Option<&Follower> {
        self.followers.get(workload.index())?.as_ref()
    }

    /// The shortest of the loads' daily and weekly cycles.
    pub fn calendar_period(&self) -> Option<i64> {
        self.loads.iter().flat_map(|load| &load.model.periods.calendar).map(|cycle| cycle.period as i64).min()
    }

    pub fn recorded(&self, load: usize, run: usize) -> &dyn LoadPath {
        &self.loads[load].paths[run]
    }

    /// Each load's path in one sample.
    pub fn draw(&self, start: &WalkStart, seed: Seed) -> Vec<Arc<DrawnPath>> {
        let mut paths: Vec<Arc<DrawnPath>> = Vec::new();
        for (index, load) in self.loads.iter().enumerate() {
            let (future, main) = (load.model.draw(start, seed, index), paths.first().cloned().zip(load.per_main));
            paths.push(Arc::new(DrawnPath::new(&load.paths[start.trace], start.origin, future, main)));
        }
        paths
    }
}
