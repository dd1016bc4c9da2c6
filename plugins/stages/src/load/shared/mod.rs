mod backtest;
mod budget;
mod cycle;
mod demands;
mod grid;
mod groups;
mod holidays;
mod measured;
mod mixture;
mod model;
mod options;
mod own_part;
mod path;
mod periods;
mod recorded;
mod regression;
mod spread;
mod widening;

use std::collections::BTreeMap;

use rayon::prelude::*;
use skx_core::{
    LoadModel, Loads, ObjectId, Observations, Origin, Result, Scenario, StepSeries, WorkloadRule, catching,
};

use self::budget::{Budget, has_budget};
use self::demands::{Follower, SharedLoads};
use self::grid::Grid;
use self::groups::{Movement, movements};
use self::mixture::Mixture;
use self::options::Shared;
use self::periods::Periods;
use self::recorded::{RecordedLoad, group_loads, totals};
use self::regression::Regression;
use super::traffic::MeasuredTraffic;
use crate::measured::{Measured, measure};
use crate::runs::{Run, fewest_replicas, retirement};
use crate::time_scales::TimeScales;

/// A workload outside all groups is a load of its own if the calendar foretells this share of its swings. Otherwise the
/// chain, which learns from all workloads, does better than a model of its past alone.
const MIN_OWN_CYCLE_GAIN: f64 = 0.6;
/// So is one that keeps a schedule: the calendar foretells this share of it, and its group's load does not.
const SCHEDULE_GAIN: f64 = 0.9;
/// Any other follows the main load if that explains this share of it.
const MIN_EXPLAINED: f64 = 0.05;
/// Up and down in each of two turns. With fewer, there is nothing to compare.
const MIN_CYCLE_CHANGES: usize = 4;
/// With no scenario, a measured demand is used if Kubernetes' rule makes replicas of it that are this near the recorded ones.
const MAX_RULE_ERROR: f64 = 0.1;

skx_core::register!(LoadModel, Shared);

#[typetag::serde(name = "shared")]
impl LoadModel for Shared {
    fn fit(&self, observed: &Observations, scenario: &Scenario) -> Result<Box<dyn Loads>> {
        let runs = if self.runs { Run::all(observed) } else { Run::inputs(observed) };
        let mut measured = measure(observed, &runs);
        if *scenario == Scenario::default() {
            // At the recorded load, the steps of several runs are a better guide than the rule. So are those of one
            // run that the rule does not reproduce.
            let is_outdone = |own: &mut Measured| runs.len() > 1 || own.reproduction.error > MAX_RULE_ERROR;
            measured.iter_mut().for_each(|own| _ = own.take_if(is_outdone));
        }
        let changes_load = scenario.changes_load() || scenario.workloads.iter().any(WorkloadRule::retunes);
        let find = |taken: &[ObjectId]| self.find(observed, &runs, &measured, taken, changes_load);
        catching(|| {
            Ok(match &scenario.traffic {
                None => find(&[]),
                Some(traffic) => Box::new(MeasuredTraffic::fit(observed, traffic, &measured, find)?),
            })
        })
    }
}

impl Shared {
    /// The workloads in `taken` show the loads too, but do not follow them.
    fn find(
        &self,
        observed: &Observations,
        runs: &[Run<'_>],
        measured: &[Option<Measured>],
        taken: &[ObjectId],
        changes_load: bool,
    ) -> Box<dyn Loads> {
        let scales = TimeScales::of_runs(runs);
        let grid = Grid::new(runs, measured, &scales, observed.origin);
        let workloads = || observed.catalog.workloads().map(|(workload, _)| workload);
        // The end of a retired workload is no fall of the load.
        let is_retired = |workload| (0..observed.traces.len()).all(|run| retirement(runs, run, workload).is_some());
        let moving = movements(&grid, workloads().filter(|workload| !is_retired(*workload)));
        if taken.is_empty() && measured.iter().all(Option::is_none) && !moving.is_empty() && has_budget(runs) {
            let mut members = Vec::from_iter(moving.iter().map(|own| own.workload));
            members.sort_unstable();
            return Box::new(Budget::fit(&grid, &members, self));
        }
        // At the recorded load an HPA's bounds hide the same demand as they did, so it need not be told.
        let hpas = if changes_load { observed.traces[0].hpas() } else { BTreeMap::new() };
        let bounds = |workload: ObjectId| {
            let hpa = hpas.get(&workload)?.points().iter().rev().find_map(|(_, hpa)| hpa.as_ref())?;
            // One that sleeps has no lower bound.
            let sleeps = hpa.min == 0 || fewest_replicas(runs, workload) == 0;
            grid.measured(workload).is_none().then_some((if sleeps { -1 } else { hpa.min }, hpa.max))
        };
        let (loads, mut followers) = self.assign(&grid, &moving, &bounds);

        let changes_of = |follower: &Follower| follower.replicas.iter().map(StepSeries::changes).sum::<usize>();
        let is_sure = |follower: &&Follower| follower.load().is_some_and(|load| loads[load].probability == 1.0);
        let driven: usize = followers.iter().filter(is_sure).map(changes_of).sum();
        if 2 * driven > moving.iter().map(|own| own.changes).sum() {
            // The load moved and they did not, so they are such as databases.
            let is_steady = |workload: &ObjectId| {
                runs.iter().all(|run| run.of(*workload).changes() == 0) && grid.measured(*workload).is_none()
            };
            followers.extend(workloads().filter(is_steady).map(|workload| Follower::new(&grid, workload, None)));
        }
        followers.retain(|follower| taken.binary_search(&follower.workload).is_err());
        let mixture = Mixture::weigh(&grid, loads.iter().map(|load| &load.model), &self.forecasters);
        Box::new(SharedLoads::new(&grid, (loads, mixture), followers, scales.gap, changes_load))
    }

    /// The loads of the groups and of single workloads, and who follows each.
    fn assign(
        &self,
        grid: &Grid<'_>,
        moving: &[Movement],
        bounds: &(dyn Fn(ObjectId) -> Option<(i64, i64)> + Sync),
    ) -> (Vec<RecordedLoad>, Vec<Follower>) {
        let (groups, mut loads) = group_loads(grid, moving, self);
        let mut group_of = vec![None; grid.runs[0].replicas.len()];
        for (load, group) in groups.iter().enumerate() {
            group.members.iter().for_each(|(workload, _)| group_of[workload.index()] = Some(load));
        }
        let choose = |movement: &Movement| {
            let (workload, group) = (movement.workload, group_of[movement.workload.index()]);
            let nearest = group.or((!groups.is_empty()).then_some(0));
            let fit = nearest.map(|load| (load, Regression::fit(grid, workload, &loads[load].paths, bounds(workload))));
            let explained = fit.as_ref().map_or(0.0, |(_, fit)| fit.explained);
            let min_gain = if group.is_some() { SCHEDULE_GAIN } else { MIN_OWN_CYCLE_GAIN };
            let alone = [(workload, 1.0)];
            let has_cycle =
                || Periods::of_calendar(&grid.in_local_time(&totals(grid, &alone)), &grid.weights()).gain() > min_gain;
            let is_measured = grid.measured(workload).is_some();
            let own = (movement.changes >= MIN_CYCLE_CHANGES && explained < SCHEDULE_GAIN && has_cycle()
                || is_measured && fit.is_none())
            .then(|| RecordedLoad::learn(grid, &alone, self));
            (workload, own, fit.filter(|_| group.is_some() || is_measured || explained > MIN_EXPLAINED))
        };
        let mut followers = Vec::new();
        for (workload, own, mut fit) in moving.par_iter().map(choose).collect::<Vec<_>>() {
            if let Some(own) = own {
                fit = Some((loads.len(), Regression::fit(grid, workload, &own.paths, bounds(workload))));
                loads.push(own);
            }
            followers.extend(fit.map(|fit| Follower::new(grid, workload, Some(fit))));
        }
        followers.par_iter_mut().for_each(|follower| follower.fit_own_part(grid, &loads, self.cycles));
        (loads, followers)
    }
}

/// The seconds in the cycle of the total replicas, or in its shorter one if it has a day and a week.
pub fn period_of_total(
    runs: &[Run<'_>],
    scales: &TimeScales,
    workloads: impl Iterator<Item = ObjectId>,
) -> Option<i64> {
    let grid = Grid::new(runs, &[], scales, Origin::FirstState);
    let total = totals(&grid, &Vec::from_iter(workloads.map(|workload| (workload, 1.0))));
    Periods::find(&total, &grid.weights()).likely().next().map(|period| period.round() as i64)
}
