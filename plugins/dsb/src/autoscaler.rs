//! The HorizontalPodAutoscaler's documented algorithm, with its default behaviour.

use std::collections::VecDeque;

/// Seconds between two decisions.
pub const SYNC_PERIOD: i64 = 15;
/// This and the window, in seconds, are the HorizontalPodAutoscaler's defaults.
const TOLERANCE: f64 = 0.1;
const SCALE_DOWN_WINDOW: i64 = 300;
/// In one period the replicas may double, or grow by this many if that is more.
const SCALE_UP_PODS: u32 = 4;

pub struct Autoscaler {
    /// The wanted CPU use, as a share of the request.
    target: f64,
    /// The fewest and the most replicas.
    bounds: (u32, u32),
    recommendations: VecDeque<(i64, u32)>,
}

impl Autoscaler {
    pub fn new(target: f64, bounds: (u32, u32)) -> Self {
        Self { target, bounds, recommendations: VecDeque::new() }
    }

    /// The replicas from `now` on, given the pods' mean CPU use as a share of their request.
    pub fn decide(&mut self, now: i64, replicas: u32, utilisation: f64) -> u32 {
        let ratio = utilisation / self.target;
        let wanted =
            if (ratio - 1.0).abs() <= TOLERANCE { replicas } else { (f64::from(replicas) * ratio).ceil() as u32 };
        self.recommendations.retain(|(time, _)| now - time < SCALE_DOWN_WINDOW);
        self.recommendations.push_back((now, wanted));
        let stabilised = if wanted > replicas {
            wanted.min((2 * replicas).max(replicas + SCALE_UP_PODS))
        } else {
            self.recommendations.iter().fold(wanted, |highest, (_, count)| highest.max(*count)).min(replicas)
        };
        stabilised.clamp(self.bounds.0, self.bounds.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_decision(replicas: u32, utilisation: f64) -> u32 {
        Autoscaler::new(0.5, (1, 30)).decide(0, replicas, utilisation)
    }

    #[test]
    fn replicas_follow_the_ratio_within_the_limits() {
        assert_eq!(first_decision(4, 1.0), 8);
        assert_eq!(first_decision(4, 0.25), 2);
        assert_eq!(first_decision(10, 0.54), 10, "within the tolerance");
        assert_eq!(first_decision(10, 0.56), 12, "rounded up");
        assert_eq!(first_decision(1, 9.0), 5, "four pods a period");
        assert_eq!(first_decision(10, 9.0), 20, "or double");
        assert_eq!((first_decision(20, 9.0), first_decision(3, 0.0)), (30, 1));
    }

    #[test]
    fn scaling_down_waits_five_minutes() {
        let mut autoscaler = Autoscaler::new(0.5, (1, 30));
        assert_eq!(autoscaler.decide(0, 8, 0.5), 8);
        assert!((1..20).all(|period| autoscaler.decide(period * SYNC_PERIOD, 8, 0.1) == 8));
        assert_eq!(autoscaler.decide(300, 8, 0.1), 2);
    }
}
