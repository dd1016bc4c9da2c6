//! How one workload follows a load: the replicas that the load implies for it.

use skx_core::summary::weighted_mean;
use skx_core::{DemandRecord, ObjectId};

use super::grid::Grid;
use super::path::{Level, Path};
use crate::runs::fewest_replicas;

/// The steps by which a workload may be behind its load, or ahead of it.
const DELAYS: [i64; 15] = [0, 1, -1, 2, -2, 4, -4, 6, -6, 8, -8, 12, -12, MAX_DELAY, -MAX_DELAY];
pub const MAX_DELAY: i64 = 16;
/// Delays are compared at about this many points, which bounds the cost for a long input.
const DELAY_POINTS: usize = 1000;
/// Keeps the load's fading mean out of the fit where the load alone does as well. It is a share of the load's variance.
const RIDGE: f64 = 0.02;

pub struct Regression {
    line: Line,
    /// 0 if its demand can be told below one replica, and otherwise 1.
    fewest: f64,
    /// The share of the variance of its replicas that the load explains.
    pub explained: f64,
}

/// Replicas as a linear function of the load, and of its fading mean, `delay` seconds before.
#[derive(Debug, Clone, Copy)]
struct Line {
    delay: i64,
    intercept: f64,
    per_load: f64,
    per_slow: f64,
}

/// A recorded moment of the workload.
#[derive(Clone, Copy)]
struct Point<'a> {
    path: &'a Path,
    time: i64,
    replicas: f64,
    weight: f64,
}

impl Regression {
    /// Fits the line with the best delay, over the runs that have the workload. Replicas that are at `bounds` only show that
    /// the demand was beyond them, so they are left out if the rest can give a slope.
    pub fn fit(grid: &Grid<'_>, workload: ObjectId, paths: &[Path], bounds: Option<(i64, i64)>) -> Self {
        let mut points = points(grid, workload, paths);
        let is_free = |point: &Point<'_>| {
            bounds.is_none_or(|(min, max)| (min as f64) < point.replicas && point.replicas < max as f64)
        };
        let mut free_levels = points.iter().filter(|point| is_free(point)).map(|point| point.replicas);
        let is_censored =
            bounds.is_some() && free_levels.next().is_some_and(|first| free_levels.any(|other| other != first));
        points.retain(|point| !is_censored || is_free(point));
        // An odd stride takes points both on the grid and between its times.
        let some: Vec<Point<'_>> = points.iter().copied().step_by((points.len() / DELAY_POINTS) | 1).collect();
        let tried = DELAYS.map(|steps| Line::fit(&some, steps * grid.step));
        let best = tried.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(line, _)| line.delay);
        let (line, unexplained) = Line::fit(&points, best);
        let usual = weighted_mean(points.iter().map(|point| (point.replicas, point.weight)));
        let variance = weighted_mean(points.iter().map(|point| ((point.replicas - usual).powi(2), point.weight)));
        let fewest = if is_censored || grid.measured(workload).is_some() {
            0.0
        } else {
            fewest_replicas(grid.runs, workload) as f64
        };
        Self { line, fewest, explained: if variance > 1e-9 { 1.0 - unexplained / variance } else { 0.0 } }
    }

    /// The seconds by which it is behind its load. Negative if it is ahead.
    pub fn delay(&self) -> i64 {
        self.line.delay
    }

    /// The steady load at which it would need nothing, if it grows with its load.
    pub fn load_of_no_demand(&self) -> Option<f64> {
        let slope = self.line.per_load + self.line.per_slow;
        (slope > 0.0).then(|| (DemandRecord::ROUNDING - self.line.intercept) / slope)
    }

    /// Those that it has on average at this level of its load, with so many of its `own`.
    pub fn replicas(&self, level: Level, own: f64) -> f64 {
        (self.line.at(level) + own).max(self.fewest)
    }
}

impl Line {
    fn at(&self, level: Level) -> f64 {
        self.intercept + self.per_load * level.load + self.per_slow * level.slow
    }

    /// By weighted least squares. It comes with its mean squared error.
    fn fit(points: &[Point<'_>], delay: i64) -> (Self, f64) {
        let read = |point: &Point<'_>| (point.path.at(point.time - delay), point.replicas, point.weight);
        let rows: Vec<(Level, f64, f64)> = points.iter().map(read).collect();
        let mean = |value: &dyn Fn(Level, f64) -> f64| {
            weighted_mean(rows.iter().map(|&(level, replicas, weight)| (value(level, replicas), weight)))
        };
        let (load, slow, replicas) = (mean(&|at, _| at.load), mean(&|at, _| at.slow), mean(&|_, replicas| replicas));
        let load_variance = mean(&|at, _| (at.load - load).powi(2)).max(1e-9);
        let slow_variance = mean(&|at, _| (at.slow - slow).powi(2)) + RIDGE * load_variance;
        let covariance = mean(&|at, _| (at.load - load) * (at.slow - slow));
        let with_load = mean(&|at, own| (at.load - load) * (own - replicas));
        let with_slow = mean(&|at, own| (at.slow - slow) * (own - replicas));
        let determinant = load_variance * slow_variance - covariance * covariance;
        let per_load = (with_load * slow_variance - with_slow * covariance) / determinant;
        let per_slow = (with_slow * load_variance - with_load * covariance) / determinant;
        let line = Self { delay, intercept: replicas - per_load * load - per_slow * slow, per_load, per_slow };
        (line, mean(&|at, own| (own - line.at(at)).powi(2)))
    }
}

/// At each time of the grid, and halfway to the next, where the load is only known roughly.
fn points<'a>(grid: &Grid<'_>, workload: ObjectId, paths: &'a [Path]) -> Vec<Point<'a>> {
    let (halfway, mut points) = (grid.step / grid.tick / 2 * grid.tick, Vec::new());
    for (run, (times, weights)) in grid.times().iter().zip(grid.weights()).enumerate() {
        for (index, weight) in weights.into_iter().enumerate() {
            for time in [times.time(index), (times.time(index) + halfway).min(times.last_time())] {
                if let Some(replicas) = grid.level_at(run, workload, time) {
                    points.push(Point { path: &paths[run], time, replicas, weight });
                }
            }
        }
    }
    points
}
