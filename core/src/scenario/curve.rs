//! What a scenario multiplies one workload's load by, second by second.

use super::parts::{Growth, LoadEvent};

/// Growth is followed in steps of this share, far below an autoscaler's tolerance.
const GROWTH_STEP: f64 = 0.005;

/// An event with its times in Unix seconds.
#[derive(Debug, Clone, Copy)]
struct Episode {
    from: i64,
    until: i64,
    ramp: i64,
    load: f64,
}

impl Episode {
    /// From 0 outside it to 1 in full force.
    fn strength(&self, time: i64) -> f64 {
        match (self.from - time).max(time - self.until + 1) {
            ..=0 => 1.0,
            away if away < self.ramp => 1.0 - away as f64 / self.ramp as f64,
            _ => 0.0,
        }
    }
}

/// The factor on a load over time. Before its start it is as at its start.
#[derive(Debug, Clone)]
pub struct FactorCurve {
    start: i64,
    load: f64,
    /// The natural logarithm of the growth in a second.
    growth: f64,
    episodes: Vec<Episode>,
    /// The times at which it jumps or turns, in order.
    corners: Vec<i64>,
}

impl FactorCurve {
    pub(super) fn new<'a>(
        load: f64,
        growth: Option<Growth>,
        events: impl Iterator<Item = &'a LoadEvent>,
        start: i64,
        end: i64,
    ) -> Self {
        let episode = |event: &LoadEvent| {
            let from = event.at.within(start, end);
            let until = event.lasts.map_or(from.max(end) + 1, |lasts| from + lasts);
            Episode { from, until, ramp: event.ramp, load: event.load }
        };
        let episodes: Vec<Episode> = events.map(episode).collect();
        let mut corners: Vec<i64> =
            episodes.iter().flat_map(|own| [own.from - own.ramp, own.from, own.until, own.until + own.ramp]).collect();
        corners.sort_unstable();
        let growth = growth.map_or(0.0, |Growth { rate, per }| rate.ln_1p() / per as f64);
        Self { start, load, growth, episodes, corners }
    }

    /// The factor at `time`, in Unix seconds.
    pub fn at(&self, time: i64) -> f64 {
        let (time, since_start) = (time.max(self.start), (time - self.start).max(0));
        let events: f64 = self.episodes.iter().map(|own| 1.0 + (own.load - 1.0) * own.strength(time)).product();
        let grown = if self.growth == 0.0 { 1.0 } else { (self.growth * since_start as f64).exp() };
        self.load * grown * events
    }

    /// The highest factor at `from`, at `to`, and at each corner between them.
    pub fn highest(&self, from: i64, to: i64) -> f64 {
        let corners = self.corners_after(from).iter().take_while(|corner| **corner <= to);
        let times = corners.flat_map(|corner| [corner - 1, *corner]).chain([from, to]);
        times.map(|time| self.at(time)).fold(0.0, f64::max)
    }

    fn corners_after(&self, time: i64) -> &[i64] {
        &self.corners[self.corners.partition_point(|corner| *corner <= time)..]
    }

    /// The first time after `time` at which it may have moved enough to matter.
    pub(crate) fn next_change(&self, time: i64) -> Option<i64> {
        let is_on_ramp = |own: &Episode| {
            (own.from - own.ramp..own.from).contains(&time) || (own.until..own.until + own.ramp).contains(&time)
        };
        if self.episodes.iter().any(is_on_ramp) {
            return Some(time + 1);
        }
        let grown = (self.growth != 0.0).then(|| time + (GROWTH_STEP / self.growth.abs()).clamp(1.0, 1e9) as i64);
        self.corners_after(time).first().copied().into_iter().chain(grown).min()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::trace::TimePoint;

    fn event(at: i64, lasts: i64, ramp: i64, load: f64) -> LoadEvent {
        LoadEvent { lasts: Some(lasts), ramp, ..LoadEvent::new(TimePoint::Offset(at), load) }
    }

    #[test]
    fn events_ramp_around_their_time_and_growth_compounds() {
        let curve = FactorCurve::new(2.0, None, [event(100, 50, 10, 3.0), event(120, 10, 0, 0.5)].iter(), 1000, 2000);
        let factors = [90, 95, 100, 119, 120, 129, 130, 149, 154, 159].map(|offset| curve.at(1000 + offset));
        assert_eq!(factors, [2.0, 4.0, 6.0, 6.0, 3.0, 3.0, 6.0, 6.0, 4.0, 2.0]);
        let curve = FactorCurve::new(1.0, Some(Growth { rate: 0.2, per: 100 }), [].iter(), 1000, 2000);
        assert!(curve.at(1000) == 1.0 && (curve.at(1200) - 1.44).abs() < 1e-12);
    }

    proptest! {
        #[test]
        fn the_highest_and_the_next_change_are_those_of_a_search_by_seconds(
            (at, lasts, ramp, load) in (0..100i64, 1..50i64, 0..20i64, 0.0..4.0),
            (from, length) in (-10..150i64, 0..60i64),
        ) {
            let curve = FactorCurve::new(1.5, None, [event(at, lasts, ramp, load)].iter(), 0, 300);
            let by_seconds = (from..=from + length).map(|time| curve.at(time)).fold(0.0, f64::max);
            prop_assert!((curve.highest(from, from + length) - by_seconds).abs() < 1e-9);
            let next = curve.next_change(from).unwrap_or(300);
            prop_assert!(next > from && (from..next).all(|time| curve.at(time) == curve.at(from)));
        }
    }
}
