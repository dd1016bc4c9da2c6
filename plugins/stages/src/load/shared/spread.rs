//! A load strays further from its cycles at their peaks than in their troughs, and at some hours more than at others.

use skx_core::calendar::{DAY, hour_of_day};
use skx_core::summary::mean;

use crate::grid_series::GridSeries;

/// Even the deepest trough keeps this share of the usual swings.
const LEAST: f64 = 0.25;

/// The size of the swings. It is 1 on average.
#[derive(Clone)]
pub struct Spread {
    /// Around `level`, it is a line in the value of the cycles.
    level: f64,
    usual_cycles: f64,
    slope: f64,
    hours: Option<Hours>,
}

/// The size of the swings around the last day's mean, by the hour. So one late evening stays an evening.
#[derive(Clone)]
struct Hours {
    sizes: [f64; 24],
    mean: f64,
    /// The share of the way to the load that the mean goes in a step.
    rate: f64,
}

impl Spread {
    /// Gives swings of one size to `left`, which is what the cycles leave of the `recorded` runs. A future will set out
    /// `from` a run and a place in it.
    pub fn take(recorded: &[GridSeries], left: &mut [GridSeries], from: (usize, usize), has_days: bool) -> Self {
        let runs = || recorded.iter().zip(&*left);
        let pairs = || {
            runs().flat_map(|(all, left)| all.values.iter().zip(&left.values)).map(|(all, left)| (all - left, *left))
        };
        let (usual_cycles, level) = (mean(pairs().map(|pair| pair.0)), mean(pairs().map(|pair| pair.1)));
        let sizes = || pairs().map(|(cycles, left)| (cycles - usual_cycles, (left - level).abs()));
        let variance = mean(sizes().map(|(cycles, _)| cycles * cycles));
        let slope = mean(sizes().map(|(cycles, size)| cycles * size))
            / (variance * mean(sizes().map(|pair| pair.1))).max(1e-12);
        // Swings grow with the load at most in proportion to it.
        let slope = slope.min(1.0 / (level + usual_cycles).max(1e-12)).max(0.0);
        let spread = Self { level, usual_cycles, slope, hours: None };
        for (all, left) in recorded.iter().zip(&mut *left).filter(|_| spread.slope > 0.0) {
            for (all, left) in all.values.iter().zip(&mut left.values) {
                *left = level + (*left - level) / spread.size(all - *left);
            }
        }
        Self { hours: has_days.then(|| Hours::take(left, from)), ..spread }
    }

    /// What `left` comes to at the next step, which is at `time`, when the cycles are at this value.
    pub fn next(&mut self, time: i64, cycles: f64, left: f64) -> f64 {
        let left = self.hours.as_mut().map_or(left, |hours| hours.next(time, left));
        left + (left - self.level) * (self.size(cycles) - 1.0)
    }

    fn size(&self, cycles: f64) -> f64 {
        (1.0 + self.slope * (cycles - self.usual_cycles)).max(LEAST)
    }
}

impl Hours {
    fn take(runs: &mut [GridSeries], from: (usize, usize)) -> Self {
        let (rate, mut squares) = ((runs[0].step as f64 / DAY as f64).min(1.0), [(0.0, 0.0); 24]);
        for run in &*runs {
            let mut mean = run.values[0];
            for (index, value) in run.values.iter().enumerate() {
                let (sum, days) = &mut squares[hour_of_day(run.time(index))];
                (*sum, *days) = (*sum + 24.0 * rate * (value - mean).powi(2), *days + 24.0 * rate);
                mean += rate * (value - mean);
            }
        }
        let usual =
            (squares.iter().map(|own| own.0).sum::<f64>() / squares.iter().map(|own| own.1).sum::<f64>()).max(1e-12);
        // Each hour also counts one day of the usual swings.
        let sizes = squares.map(|(sum, days)| ((sum / usual + 1.0) / (days + 1.0)).sqrt());
        let mut hours = Self { sizes, mean: 0.0, rate };
        for (place, run) in runs.iter_mut().enumerate() {
            let mut mean = run.values[0];
            for index in 0..run.len() {
                let swing = run.values[index] - mean;
                run.values[index] = mean + swing / sizes[hour_of_day(run.time(index))];
                mean += rate * swing;
                hours.mean = if (place, index) == from { mean } else { hours.mean };
            }
        }
        hours
    }

    fn next(&mut self, time: i64, even: f64) -> f64 {
        let swing = (even - self.mean) * self.sizes[hour_of_day(time)];
        let value = self.mean + swing;
        self.mean += self.rate * swing;
        value
    }
}
