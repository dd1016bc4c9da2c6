//! Walks what its course leaves of a load: each step is that of a recorded moment that was like the present.

use skx_core::Stream;
use skx_core::summary::extremes;

use crate::grid_series::{GridSeries, standard_deviation, steps_in_share};

/// Each step looks through this many moments at most. A long input gives each sample a different draw of its own.
const MAX_MOMENTS: usize = 1024;
/// The shares of a run over which the past fades.
const HORIZONS: [f64; 3] = [0.015, 0.06, 0.24];
/// The chance that the next step is the same moment's next, so that a moment lends about three steps. With single
/// steps the load jitters and its swings shrink; with long stretches it would replay the recording.
const GOES_ON: f64 = 0.7;
/// A step also goes this share of the way to its moment's level, which keeps the walk from drifting out of the range.
const PULL: f64 = 0.1;

/// The level, and how far that is above its fading mean over each horizon.
type Situation = [f64; 4];

/// A level with its recent past.
#[derive(Debug, Clone, Copy)]
struct Recent {
    level: f64,
    means: [f64; 3],
}

impl Recent {
    fn new(level: f64) -> Self {
        Self { level, means: [level; 3] }
    }

    fn move_to(&mut self, level: f64, horizons: [f64; 3]) {
        self.level = level;
        for (mean, horizon) in self.means.iter_mut().zip(horizons) {
            *mean += (level - *mean) / (1.0 + horizon);
        }
    }

    fn situation(&self) -> Situation {
        let [short, middle, long] = self.means.map(|mean| self.level - mean);
        [self.level, short, middle, long]
    }
}

struct Moment {
    situation: Situation,
    since_start: f64,
    weight: f64,
    /// Its run, and its place in that.
    place: (usize, usize),
}

pub struct Neighbours {
    runs: Vec<GridSeries>,
    moments: Vec<Moment>,
    /// In steps.
    horizons: [f64; 3],
    /// What each part of a situation, and the time since the start, is multiplied by, so that all count alike.
    scales: Situation,
    time_scale: f64,
    bounds: (f64, f64),
    now: Recent,
    /// The recorded place that the last step led to.
    followed: Option<(usize, usize)>,
}

impl Neighbours {
    /// Starts at the moment `from`, as (run, index).
    pub fn new(runs: Vec<GridSeries>, weights: &[Vec<f64>], from: (usize, usize), stream: &mut Stream) -> Self {
        let horizons = HORIZONS.map(|share| steps_in_share(&runs, share));
        let (mut moments, mut now) = (Vec::new(), Recent::new(0.0));
        for (run, series) in runs.iter().enumerate() {
            let mut recent = Recent::new(series.values[0]);
            for (index, &level) in series.values.iter().enumerate() {
                recent.move_to(level, horizons);
                if (run, index) == from {
                    now = recent;
                }
                if index + 1 < series.len() {
                    let (since_start, weight) = ((index as i64 * series.step) as f64, weights[run][index]);
                    moments.push(Moment { situation: recent.situation(), since_start, weight, place: (run, index) });
                }
            }
        }
        if moments.len() > MAX_MOMENTS {
            stream.shuffle(&mut moments);
            moments.truncate(MAX_MOMENTS);
        }
        let scale = |value: &dyn Fn(&Moment) -> f64| {
            1.0 / standard_deviation(&Vec::from_iter(moments.iter().map(value))).max(1e-6)
        };
        let scales = std::array::from_fn(|part| scale(&|moment| moment.situation[part]));
        let time_scale = scale(&|moment| moment.since_start);
        let bounds = extremes(runs.iter().flat_map(|run| run.values.iter().copied()));
        Self { runs, moments, horizons, scales, time_scale, bounds, now, followed: None }
    }

    /// Takes one step, and gives the new level. With `since_start`, moments at that time of their run are preferred.
    pub fn next(&mut self, since_start: Option<i64>, stream: &mut Stream) -> f64 {
        let goes_on =
            self.followed.filter(|&(run, index)| index + 1 < self.runs[run].len() && stream.uniform() < GOES_ON);
        let Some((run, index)) = goes_on.or_else(|| self.draw_near(since_start, stream)) else { return self.now.level };
        let (from, to) = (self.runs[run].values[index], self.runs[run].values[index + 1]);
        let pull = if goes_on.is_some() { 0.0 } else { PULL * (from - self.now.level) };
        self.followed = Some((run, index + 1));
        self.now.move_to((self.now.level + to - from + pull).clamp(self.bounds.0, self.bounds.1), self.horizons);
        self.now.level
    }

    /// The place of one of the nearest moments. Of n moments, the square root of n are near.
    fn draw_near(&self, since_start: Option<i64>, stream: &mut Stream) -> Option<(usize, usize)> {
        let present = self.now.situation();
        let distance = |moment: &Moment| {
            let apart = (0..present.len()).map(|part| (moment.situation[part] - present[part]) * self.scales[part]);
            let time_apart = since_start.map_or(0.0, |now| (moment.since_start - now as f64) * self.time_scale);
            apart.map(|apart| apart * apart).sum::<f64>() + time_apart * time_apart
        };
        let distances: Vec<f64> = self.moments.iter().map(distance).collect();
        let last_near = distances.len().isqrt().checked_sub(1)?;
        // The bits of numbers that are not negative sort as the numbers do, and compare faster.
        let mut bits: Vec<u64> = distances.iter().map(|distance| distance.to_bits()).collect();
        let farthest = f64::from_bits(*bits.select_nth_unstable(last_near).1);
        // Moments that tie with the last come in too, or a flat stretch would hide how it ends.
        let near = self.moments.iter().zip(&distances).filter(|(_, distance)| **distance <= farthest + 1e-9);
        let near = near.map(|(moment, _)| moment);
        near.clone().nth(stream.choose(near.map(|moment| moment.weight))?).map(|moment| moment.place)
    }
}
