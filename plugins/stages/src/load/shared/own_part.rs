//! What its load leaves of a workload's replicas.

use skx_core::calendar::Timezone;
use skx_core::{ObjectId, Origin};

use super::cycle::Profile;
use super::grid::Grid;
use super::path::Path;
use super::periods::Periods;
use super::regression::Regression;

#[derive(Default)]
pub struct OwnPart {
    /// Its own day and week, such as those of a region in another time zone.
    cycles: Vec<Profile>,
    timezone: Timezone,
    /// The replicas that it has beyond its load and those cycles, where a single run is continued. Several runs show
    /// the autoscaler what becomes of such a difference, and the last reading of a measured demand is mostly noise.
    pub offset: f64,
}

impl OwnPart {
    /// It follows the load of `paths` by `fit`.
    pub fn fit(grid: &Grid<'_>, workload: ObjectId, fit: &Regression, paths: &[Path], has_cycles: bool) -> Self {
        let expected = |run: usize, time: i64| fit.replicas(paths[run].at(time - fit.delay()), 0.0);
        let left = |run, time| grid.level_at(run, workload, time).map_or(0.0, |own| own - expected(run, time));
        let (mut left, mut weights) = (grid.measure(left), grid.weights());
        // If it is ahead of its load, the load that its last steps went with was not recorded.
        let unknown = (-fit.delay() / grid.step).max(0) as usize;
        for (left, weights) in left.iter_mut().zip(&mut weights) {
            let known = left.len().saturating_sub(unknown).max(1);
            left.values.truncate(known);
            weights.truncate(known);
        }
        let mut own = Self { timezone: grid.timezone().clone(), ..Self::default() };
        if has_cycles {
            let found = Periods::of_calendar(&grid.in_local_time(&left), &weights).calendar;
            own.cycles = found.iter().map(|cycle| cycle.profile(&weights)).collect();
        }
        if let ([only], Origin::LastState, None) = (&left[..], grid.origin, grid.measured(workload)) {
            own.offset = only.at(only.last_time()) - own.cycles_at(only.last_time());
        }
        own
    }

    pub fn cycles_at(&self, time: i64) -> f64 {
        self.cycles.iter().map(|cycle| cycle.between(self.timezone.local(time))).sum()
    }
}
