//! A load over time, as it was recorded or as one sample draws it.

use std::sync::{Arc, Mutex, PoisonError};

use skx_core::Origin;

use super::model::Future;
use super::series::Series;

/// A load at one time, and its fading mean, which follows a trend and evens out cycles and bursts.
#[derive(Debug, Clone, Copy)]
pub struct Reading {
    pub load: f64,
    pub slow: f64,
}

pub trait LoadPath: Sync {
    fn at(&self, time: i64) -> Reading;
}

#[derive(Debug, Clone)]
pub struct RecordedPath {
    load: Series,
    slow: Series,
    /// How much of the way to the load its fading mean goes in a step.
    rate: f64,
}

impl RecordedPath {
    /// `horizon` is in steps.
    pub fn new(recorded: &Series, horizon: f64) -> Self {
        let (rate, mut slow) = (1.0 / (1.0 + horizon), recorded.values[0]);
        let fade = |load: &f64| {
            slow += (load - slow) * rate;
            slow
        };
        Self {
            load: recorded.clone(),
            slow: Series { values: recorded.values.iter().map(fade).collect(), ..*recorded },
            rate,
        }
    }
}

impl LoadPath for RecordedPath {
    fn at(&self, time: i64) -> Reading {
        Reading { load: self.load.at(time), slow: self.slow.at(time) }
    }
}

/// It is drawn as far as it is asked for, and is the same whichever scope asks first.
pub struct DrawnPath {
    first: i64,
    step: i64,
    rate: f64,
    /// One for each step. The threads of a walk read them all the time, so that must take no lock.
    readings: boxcar::Vec<Reading>,
    future: Mutex<Future>,
    /// The path of the main load, and how much of it is added to this one's own future.
    main: Option<(Arc<DrawnPath>, f64)>,
}

impl DrawnPath {
    /// It is `recorded` up to the `origin`.
    pub fn new(recorded: &RecordedPath, origin: Origin, future: Future, main: Option<(Arc<Self>, f64)>) -> Self {
        let (first, step) = (recorded.load.first, recorded.load.step);
        let known = if origin == Origin::LastState { recorded.load.len() } else { 1 };
        let past = recorded.load.values.iter().zip(&recorded.slow.values).take(known);
        let readings = past.map(|(&load, &slow)| Reading { load, slow }).collect();
        Self { first, step, rate: recorded.rate, readings, future: Mutex::new(future), main }
    }

    #[inline]
    fn reading(&self, index: usize) -> Reading {
        self.readings.get(index).copied().unwrap_or_else(|| self.draw_until(index))
    }

    #[cold]
    fn draw_until(&self, index: usize) -> Reading {
        let mut future = self.future.lock().unwrap_or_else(PoisonError::into_inner);
        for next in self.readings.count()..=index {
            let (time, slow) = (self.first + next as i64 * self.step, self.readings[next - 1].slow);
            let load = future.next(time) + self.main.as_ref().map_or(0.0, |(main, share)| share * main.at(time).load);
            self.readings.push(Reading { load, slow: slow + (load - slow) * self.rate });
        }
        self.readings[index]
    }
}

impl LoadPath for DrawnPath {
    /// On the straight line between the two nearest readings.
    fn at(&self, time: i64) -> Reading {
        let place = (time - self.first).max(0) as f64 / self.step as f64;
        let index = place as i64;
        let (before, after) = (self.reading(index as usize), self.reading(index as usize + 1));
        let between = |before: f64, after: f64| before + (after - before) * (place - index as f64);
        Reading { load: between(before.load, after.load), slow: between(before.slow, after.slow) }
    }
}
