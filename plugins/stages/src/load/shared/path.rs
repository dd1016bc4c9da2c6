//! A load over time, as it was recorded.

use crate::grid_series::{GridSeries, interpolate};

/// A load at one time, and its fading mean, which follows a trend and evens out cycles and bursts.
#[derive(Debug, Clone, Copy)]
pub struct Level {
    pub load: f64,
    pub slow: f64,
}

#[derive(Debug, Clone)]
pub struct Path {
    pub load: GridSeries,
    slow: GridSeries,
    /// How much of the way to the load its fading mean goes in a step.
    rate: f64,
}

impl Path {
    /// `horizon` is in steps.
    pub fn new(recorded: &GridSeries, horizon: f64) -> Self {
        let first = GridSeries { values: vec![recorded.values[0]], ..*recorded };
        let mut path = Self { load: first.clone(), slow: first, rate: 1.0 / (1.0 + horizon) };
        recorded.values[1..].iter().for_each(|load| path.push(*load));
        path
    }

    #[inline]
    pub fn at(&self, time: i64) -> Level {
        let place = self.load.place_of(time);
        Level { load: interpolate(&self.load.values, place), slow: interpolate(&self.slow.values, place) }
    }

    /// Adds the next step.
    pub fn push(&mut self, load: f64) {
        let slow = self.slow.values[self.slow.len() - 1];
        self.load.values.push(load);
        self.slow.values.push(slow + (load - slow) * self.rate);
    }

    /// Only the steps at these places.
    pub fn part(&self, places: std::ops::Range<usize>) -> Self {
        let part = |all: &GridSeries| GridSeries {
            first: all.time(places.start),
            values: all.values[places.clone()].to_vec(),
            ..*all
        };
        Self { load: part(&self.load), slow: part(&self.slow), rate: self.rate }
    }
}
