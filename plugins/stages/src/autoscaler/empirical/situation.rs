//! What decides a workload's next step, sorted into classes.

use skx_core::DemandRecord;
use skx_core::calendar::{Timezone, hour_of_day};

/// The edges between the classes of a shortfall, of a move of the demand, and of the part of a shortfall that is new.
/// All are in standard deviations of the shortfall.
const SHORTFALL_EDGES: [f64; 12] = [-3.2, -2.2, -1.5, -1.0, -0.6, -0.2, 0.2, 0.6, 1.0, 1.5, 2.2, 3.2];
const TREND_EDGES: [f64; 6] = [-0.5, -0.15, -0.03, 0.03, 0.15, 0.5];
const NEWS_EDGES: [f64; 4] = [-1.0, -0.4, 0.4, 1.0];
/// The edges between the classes of its replicas, as a multiple of its usual ones.
const SIZE_EDGES: [f64; 7] = [0.35, 0.5, 0.71, 1.0, 1.41, 2.0, 2.83];
/// Stillness has two classes for each doubling, up to 2^24 sampling steps.
const STILLNESSES: usize = 48;
/// The usual shortfall is a mean that fades over this many renewals of the demand.
const MEMORY: f64 = 32.0;

/// The factors of the odds. Each has a value for each class of one aspect of the situation, or of a few together.
pub const FACTORS: usize = 9;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Situation {
    /// How far the replicas are below the demand, and how much further than they usually have been of late.
    shortfall: u8,
    news: u8,
    /// How the demand last moved.
    trend: u8,
    /// The last step: 0 for none, 1 for up and 2 for down. And how long ago it was.
    direction: u8,
    stillness: u8,
    size: u8,
    /// Which eighth of the day it is.
    time_of_day: u8,
    pub can_shrink: bool,
}

impl Situation {
    /// Any one, to learn from [`Self::classes`] how many there are.
    pub const ANY: Self =
        Self { shortfall: 0, news: 0, trend: 0, direction: 0, stillness: 0, size: 0, time_of_day: 0, can_shrink: true };

    /// For each factor: this situation's class, and how many classes there are.
    #[inline]
    pub fn classes(self) -> [(usize, usize); FACTORS] {
        let among = |class: u8, edges: &[f64]| (usize::from(class), edges.len() + 1);
        let both = |(a, of_a): (usize, usize), (b, of_b): (usize, usize)| (a * of_b + b, of_a * of_b);
        let (shortfall, trend) = (among(self.shortfall, &SHORTFALL_EDGES), among(self.trend, &TREND_EDGES));
        let (direction, stillness) = ((usize::from(self.direction), 3), (usize::from(self.stillness), STILLNESSES));
        // Aspects that count together have fewer classes each, so that those are seen often enough.
        let rough_shortfall = ([0, 0, 0, 0, 1, 1, 2, 3, 3, 4, 4, 4, 4][shortfall.0], 5);
        let rough_stillness = ((stillness.0 / 3).min(2), 3);
        [
            (0, 1),
            shortfall,
            both(direction, stillness),
            trend,
            both(both(direction, rough_shortfall), rough_stillness),
            among(self.size, &SIZE_EDGES),
            among(self.news, &NEWS_EDGES),
            both(rough_shortfall, trend),
            (self.time_of_day.into(), 8),
        ]
    }
}

/// The units in which one workload's situation is measured.
#[derive(Debug, Clone)]
pub struct Units {
    /// The input's sampling step.
    pub tick: i64,
    /// The seconds from one value of its demand to the next.
    pub renewal: i64,
    /// The standard deviation of its shortfall.
    pub spread: f64,
    /// Its mean replicas.
    pub usual: f64,
    /// Its clock, if it was recorded for long enough to see each time of day again.
    pub timezone: Option<Timezone>,
    /// 0 if it sleeps now and then, and otherwise 1.
    pub fewest: i64,
}

/// What a workload remembers.
#[derive(Debug, Clone, Copy)]
pub struct Memory {
    /// The time and the size of its last step, and of the demand's last move.
    pub last_step: (i64, i64),
    last_move: (i64, f64),
    demand: Option<f64>,
    usual_shortfall: f64,
}

/// By how many replicas it is below those that its demand asks for on average.
pub fn shortfall(demand: f64, replicas: i64) -> f64 {
    (if demand > 0.0 { demand + DemandRecord::ROUNDING } else { 0.0 }) - replicas as f64
}

impl Memory {
    pub fn new(time: i64) -> Self {
        Self { last_step: (time, 0), last_move: (time, 0.0), demand: None, usual_shortfall: 0.0 }
    }

    /// The same, so many seconds later.
    pub fn later(mut self, seconds: i64) -> Self {
        (self.last_step.0, self.last_move.0) = (self.last_step.0 + seconds, self.last_move.0 + seconds);
        self
    }

    /// The situation at `time`, and until when it lasts if the demand and the replicas do.
    #[inline]
    pub fn look(&mut self, units: &Units, time: i64, demand: f64, replicas: i64) -> (Situation, i64) {
        if let Some(before) = self.demand.replace(demand).filter(|before| *before != demand) {
            let rate = ((time - self.last_move.0) as f64 / (MEMORY * units.renewal as f64)).min(1.0);
            self.usual_shortfall += rate * (shortfall(before, replicas) - self.usual_shortfall);
            self.last_move = (time, demand - before);
        }
        let (is_moving, shortfall) = (time < self.last_move.0 + units.renewal, shortfall(demand, replicas));
        let class = |edges: &[f64], value: f64| edges.iter().filter(|edge| **edge < value).count() as u8;
        let still_for = time - self.last_step.0;
        let (stillness, next_class) = stillness_class(if units.tick == 1 { still_for } else { still_for / units.tick });
        let situation = Situation {
            shortfall: class(&SHORTFALL_EDGES, shortfall / units.spread),
            news: class(&NEWS_EDGES, (shortfall - self.usual_shortfall) / units.spread),
            trend: class(&TREND_EDGES, if is_moving { self.last_move.1 / units.spread } else { 0.0 }),
            direction: self.last_step.1.signum().rem_euclid(3) as u8,
            stillness,
            size: class(&SIZE_EDGES, (replicas as f64 + 0.5) / (units.usual + 0.5)),
            time_of_day: units.timezone.as_ref().map_or(0, |zone| (hour_of_day(zone.local(time)) / 3) as u8),
            can_shrink: replicas > units.fewest,
        };
        let until = self.last_step.0.saturating_add(next_class.saturating_mul(units.tick));
        (situation, if is_moving { until.min(self.last_move.0 + units.renewal) } else { until })
    }
}

/// The class of so many sampling steps, and the steps at which the next class begins: 1, 2, 3, 4, 6, 8, 12 and so on.
fn stillness_class(ticks: i64) -> (u8, i64) {
    let (ticks, doublings) = (ticks.max(1), ticks.max(1).ilog2());
    let shift = doublings.saturating_sub(1);
    match 2 * doublings as usize + (ticks >> shift & 1) as usize {
        class if class < STILLNESSES - 1 => (class as u8, ((ticks >> shift) + 1) << shift),
        _ => (STILLNESSES as u8 - 1, i64::MAX),
    }
}
