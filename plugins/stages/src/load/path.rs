//! A load over time, as it was recorded or as one sample draws it.

use std::sync::{Arc, Mutex, PoisonError};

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
        let opening = Series { values: vec![recorded.values[0]], ..*recorded };
        let mut path = Self { load: opening.clone(), slow: opening, rate: 1.0 / (1.0 + horizon) };
        recorded.values[1..].iter().for_each(|&load| path.push(load));
        path
    }

    fn push(&mut self, load: f64) {
        let slow = self.slow.values[self.slow.len() - 1];
        self.load.values.push(load);
        self.slow.values.push(slow + (load - slow) * self.rate);
    }
}

impl LoadPath for RecordedPath {
    fn at(&self, time: i64) -> Reading {
        Reading { load: self.load.at(time), slow: self.slow.at(time) }
    }
}

/// It is drawn as far as it is asked for, and is the same whichever scope asks first.
pub struct DrawnPath {
    drawn: Mutex<(RecordedPath, Future)>,
    /// The path of the main load, and how much of it is added to this one's own future.
    main: Option<(Arc<DrawnPath>, f64)>,
}

impl DrawnPath {
    /// It is `recorded` up to `start`.
    pub fn new(recorded: &RecordedPath, start: i64, future: Future, main: Option<(Arc<Self>, f64)>) -> Self {
        let (mut past, known) = (recorded.clone(), (start - recorded.load.first) / recorded.load.step + 1);
        past.load.values.truncate(known as usize);
        past.slow.values.truncate(known as usize);
        Self { drawn: Mutex::new((past, future)), main }
    }
}

impl LoadPath for DrawnPath {
    fn at(&self, time: i64) -> Reading {
        let (path, future) = &mut *self.drawn.lock().unwrap_or_else(PoisonError::into_inner);
        while path.load.last_time() < time {
            let next = path.load.last_time() + path.load.step;
            path.push(future.next(next) + self.main.as_ref().map_or(0.0, |(main, share)| share * main.at(next).load));
        }
        path.at(time)
    }
}
