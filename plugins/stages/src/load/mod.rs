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
mod series;

use std::sync::Arc;

use rayon::prelude::*;
use skx_core::{ObjectId, Observations, Seed, WalkStart};

pub use self::follower::Follower;
use self::grid::{Grid, steps_in_share};
use self::groups::{Group, LAGS, Mover, find_groups, movers};
use self::model::LoadModel;
pub use self::model::LoadPart;
use self::path::RecordedPath;
pub use self::path::{DrawnPath, LoadPath};
use self::periods::Periods;
use self::series::{Series, dot};
use crate::runs::Run;
use crate::time_scales::TimeScales;

/// A load's fading mean, which follows its trend and evens out its swings, reaches back over this share of a run.
const SLOW_HORIZON: f64 = 0.15;
/// A recording has few slow swings, so workloads easily share those by chance. A group is doubtful unless its
/// quick moves correlate this much too, or a calendar, a trend or other runs show that its load is real.
const MIN_QUICK_CORRELATION: f64 = 0.3;
/// A workload outside all groups is a load of its own if it has this many changes, and the calendar foretells this share of
/// its swings. Otherwise the forest, which learns from all workloads, does better than a model of its past alone.
const MIN_OWN_CHANGES: usize = 12;
const MIN_OWN_CYCLE_GAIN: f64 = 0.6;
/// The only workload that moves may be the cluster's load, if it has this many changes to show a shape.
const MIN_ONLY_CHANGES: usize = 4;
/// Any other follows the main load if that explains this share of it. The forest finds out how much to make of it.
const MIN_EXPLAINED: f64 = 0.05;

/// What to do with a group whose load may be chance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubtful {
    Keep,
    Drop,
}

struct Load {
    model: LoadModel,
    /// By run.
    paths: Vec<RecordedPath>,
    /// How far it moves with each unit of the main load. The model is then of the rest.
    per_main: Option<f64>,
}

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
        let movers = movers(&grid, observed.catalog.workloads().map(|(workload, _)| workload));
        let shared_load = |group: Group| {
            let load = Load::learn(&grid, &group.members, parts);
            (group.quick_correlation >= MIN_QUICK_CORRELATION || load.model.is_foretold(), group, load)
        };
        let groups = match &movers[..] {
            [only] if only.changes >= MIN_ONLY_CHANGES => {
                vec![Group { members: vec![(only.workload, 1.0)], quick_correlation: 0.0 }]
            }
            _ => find_groups(&movers),
        };
        let mut found: Vec<(bool, Group, Load)> = groups.into_par_iter().map(shared_load).collect();
        // A lone workload has nothing to move with, so a doubtful load would only blur its steps.
        found.retain(|(is_sure, group, _)| *is_sure || group.members.len() > 1);
        let has_doubtful = found.iter().any(|(is_sure, ..)| !is_sure);
        let kept = found.into_iter().filter(|(is_sure, ..)| *is_sure || doubtful == Doubtful::Keep);
        let (groups, mut loads): (Vec<Group>, Vec<Load>) = kept.map(|(_, group, load)| (group, load)).unzip();
        if let [main, others @ ..] = &mut loads[..] {
            others.par_iter_mut().for_each(|load| load.lean_on(main, &grid, parts));
        }
        let mut load_of = vec![None; observed.catalog.objects().len()];
        for (load, group) in groups.iter().enumerate() {
            group.members.iter().for_each(|(workload, _)| load_of[workload.index()] = Some(load));
        }

        let own_load = |mover: &Mover| {
            let own = [(mover.workload, 1.0)];
            let may_have = load_of[mover.workload.index()].is_none() && mover.changes >= MIN_OWN_CHANGES;
            let has_cycle = || Periods::of_calendar(&totals(&grid, &own), &grid.weights()).gain() > MIN_OWN_CYCLE_GAIN;
            (may_have && has_cycle()).then(|| (mover.workload, Load::learn(&grid, &own, parts)))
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
            paths.push(Arc::new(DrawnPath::new(&load.paths[start.trace], start.time, future, main)));
        }
        paths
    }
}

impl Load {
    fn learn(grid: &Grid<'_>, group: &[(ObjectId, f64)], parts: &[LoadPart]) -> Self {
        let model = LoadModel::learn(totals(grid, group), grid.weights(), parts);
        let horizon = steps_in_share(&model.recorded, SLOW_HORIZON);
        Self {
            paths: model.recorded.iter().map(|run| RecordedPath::new(run, horizon)).collect(),
            model,
            per_main: None,
        }
    }

    /// Lets it follow the main load as far as it did, if their moves correlate. Two kinds of request to one application
    /// make two groups, whose bursts come together.
    fn lean_on(&mut self, main: &Self, grid: &Grid<'_>, parts: &[LoadPart]) {
        let (own, main) = (&self.model.recorded, &main.model.recorded);
        let moves = |runs: &[Series], share: f64| -> Vec<f64> {
            let lag = (steps_in_share(runs, share).round() as usize).max(1);
            runs.iter()
                .flat_map(|run| run.values.windows(lag + 1).map(move |stretch| stretch[lag] - stretch[0]))
                .collect()
        };
        let [(own_quick, main_quick), (own_slow, main_slow)] =
            LAGS.map(|share| (moves(own, share), moves(main, share)));
        let correlation =
            dot(&own_quick, &main_quick) / (dot(&own_quick, &own_quick) * dot(&main_quick, &main_quick)).sqrt();
        if correlation.abs() >= MIN_QUICK_CORRELATION {
            let per_main = (dot(&own_quick, &main_quick) + dot(&own_slow, &main_slow))
                / (dot(&main_quick, &main_quick) + dot(&main_slow, &main_slow));
            let rest = own.iter().zip(main).map(|(own, main)| own.minus(|time| per_main * main.at(time))).collect();
            (self.model, self.per_main) = (LoadModel::learn(rest, grid.weights(), parts), Some(per_main));
        }
    }
}

/// By run, the sum of the replicas of a group's members, each with its sign.
fn totals(grid: &Grid<'_>, group: &[(ObjectId, f64)]) -> Vec<Series> {
    grid.measure(|run, time| group.iter().map(|&(workload, sign)| sign * grid.replicas_at(run, workload, time)).sum())
}
