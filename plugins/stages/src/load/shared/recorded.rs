//! The loads of the input: the total of each group, and which of those can be believed.

use rayon::prelude::*;
use skx_core::{ObjectId, Origin};

use super::grid::Grid;
use super::groups::{Group, LAGS, Movement, find_groups};
use super::model::Decomposition;
use super::options::Shared;
use super::path::Path;
use crate::grid_series::{GridSeries, dot, steps_in_share};

/// A load's fading mean, which follows its trend and evens out its swings, reaches back over this share of a run.
const SLOW_HORIZON: f64 = 0.15;
/// A recording has few slow swings, so workloads easily share those by chance. A group is doubtful unless its
/// quick moves correlate this much too, or a calendar, a trend or other runs show that its load is real.
const MIN_QUICK_CORRELATION: f64 = 0.3;
/// The share of samples that a doubtful load drives: enough for the band to hold the peaks that it would make.
const DOUBTFUL_SHARE: f64 = 0.4;
/// With fewer changes, one workload shows no shape that could be its own load.
const MIN_OWN_CHANGES: usize = 12;

pub struct RecordedLoad {
    pub model: Decomposition,
    /// By run.
    pub paths: Vec<Path>,
    /// How far it moves with each unit of the main load. The model is then of the rest.
    pub per_main: Option<f64>,
    /// See [`Decomposition::least_move`]. A group has none: its stairs are its members' steps, which their autoscalers make.
    pub least_move: f64,
    /// The share of samples that it drives.
    pub probability: f64,
}

/// The groups, the main one first, and the load of each.
pub fn group_loads(grid: &Grid<'_>, movements: &[Movement], options: &Shared) -> (Vec<Group>, Vec<RecordedLoad>) {
    let groups = match movements {
        [only] if only.changes >= MIN_OWN_CHANGES => {
            vec![Group { members: vec![(only.workload, 1.0)], quick_correlation: 0.0 }]
        }
        _ => find_groups(movements),
    };
    let believed = |group: Group| {
        let mut load = RecordedLoad::learn(grid, &group.members, options);
        // Measured demand has no other way to be drawn.
        let is_measured = movements.iter().any(|own| grid.measured(own.workload).is_some());
        // The backtest finds what suits a lone workload's continuation.
        let is_backtested = group.members.len() == 1 && grid.origin == Origin::LastState;
        if group.quick_correlation < MIN_QUICK_CORRELATION
            && !load.model.is_foretold()
            && !is_measured
            && !is_backtested
        {
            load.probability = DOUBTFUL_SHARE;
        }
        // A lone workload has nothing to move with, so a doubtful load would only blur its steps.
        let may_be_doubtful = group.members.len() > 1 && options.uncertainty;
        (load.probability == 1.0 || may_be_doubtful).then_some((group, load))
    };
    let mut found: Vec<_> = groups.into_par_iter().filter_map(believed).collect();
    // Beside a load that is sure, the members of a doubtful group do better to follow that.
    if found.iter().any(|(_, load)| load.probability == 1.0) {
        found.retain(|(_, load)| load.probability == 1.0);
    }
    let (groups, mut loads): (Vec<Group>, Vec<RecordedLoad>) = found.into_iter().unzip();
    if let [main, others @ ..] = &mut loads[..] {
        others.par_iter_mut().for_each(|load| load.lean_on(main));
    }
    (groups, loads)
}

impl RecordedLoad {
    pub fn learn(grid: &Grid<'_>, group: &[(ObjectId, f64)], options: &Shared) -> Self {
        let recorded = totals(grid, group);
        let (model, horizon) =
            (Decomposition::learn(grid, &recorded, options), steps_in_share(&recorded, SLOW_HORIZON));
        Self {
            paths: recorded.iter().map(|run| Path::new(run, horizon)).collect(),
            least_move: if group.len() == 1 { model.least_move() } else { 0.0 },
            model,
            per_main: None,
            probability: 1.0,
        }
    }

    /// Lets it follow the main load as far as it did, if their moves correlate. Two kinds of request to one application
    /// make two groups, whose bursts come together.
    fn lean_on(&mut self, main: &Self) {
        let (own, main) = (&self.model.recorded, &main.model.recorded);
        let moves = |runs: &[GridSeries], share: f64| -> Vec<f64> {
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
            (self.model, self.per_main) = (self.model.relearn(rest), Some(per_main));
        }
    }
}

/// By run, the sum of the replicas of a group's members, each with its sign.
pub fn totals(grid: &Grid<'_>, group: &[(ObjectId, f64)]) -> Vec<GridSeries> {
    grid.measure(|run, time| group.iter().map(|&(workload, sign)| sign * grid.replicas_at(run, workload, time)).sum())
}
