//! What its load asks of one workload.

use std::ops::RangeInclusive;

use super::features::{Feature, Features};
use crate::load::{Follower, LoadPath};

/// A spread of less than this is rounding, and is no unit to measure a shortfall in.
const MIN_SPREAD: f64 = 0.25;

/// A follower, with the path of its load in one run or one sample.
#[derive(Clone, Copy)]
pub struct Guide<'a> {
    pub follower: &'a Follower,
    pub path: &'a dyn LoadPath,
}

impl Guide<'_> {
    pub fn implied(&self, time: i64) -> f64 {
        self.follower.implied(self.path, time)
    }

    /// Fills in the load's features for the slot from `now`.
    pub fn describe(&self, now: i64, slot: i64, replicas: f64, usual_shortfall: f64, features: &mut Features) {
        let [before, present, early, ahead] = [-slot, 0, slot / 3, slot].map(|offset| self.implied(now + offset));
        let mut set = |feature: Feature, value: f64| features[feature as usize] = value as f32;
        set(Feature::Shortfall, ahead - replicas);
        set(Feature::RelativeShortfall, (ahead - replicas) / self.follower.spread.max(MIN_SPREAD));
        set(Feature::EarlyShortfall, early - replicas);
        set(Feature::NewShortfall, ahead - replicas - usual_shortfall);
        set(Feature::ImpliedStep, ahead - present);
        set(Feature::LastImpliedStep, present - before);
    }

    /// The replicas that it may have at `time`: as near to the implied ones as it kept in the input, and up to twice as
    /// far the less its load explains.
    pub fn band(&self, time: i64) -> RangeInclusive<i64> {
        let Follower { explained, band: (below, above), .. } = *self.follower;
        let (implied, slack) = (self.implied(time), 1.0 / explained.max(0.5));
        let (fewest, most) = ((implied + below * slack).ceil(), (implied + above * slack).floor());
        fewest.min(implied.round()) as i64..=most.max(implied.round()) as i64
    }
}
