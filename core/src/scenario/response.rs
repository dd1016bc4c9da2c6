//! How a workload's autoscaler responds when its load changes.

use serde::{Deserialize, Serialize};

use crate::trace::Trace;

/// How fast replicas can move in one direction.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    /// The seconds from one step to the next: 1 or more.
    pub period: i64,
    /// A step may be of this many replicas,
    pub replicas: f64,
    /// or of this share of those that there are, if that is more.
    pub share: f64,
}

/// What a recording shows of one workload's autoscaler. The default is that of Kubernetes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Response {
    /// Whether it scaled at all. If not, it stays still.
    pub scales: bool,
    /// The seconds by which it is behind its load.
    pub delay: i64,
    /// How fast it scales up.
    pub up: Pace,
    /// How fast it scales down.
    pub down: Pace,
    /// For how many seconds the load must have been lower before it scales down.
    pub scale_down_wait: i64,
    /// It ignores a drift of its demand by this share.
    pub tolerance: f64,
    /// The most replicas that it had. Above those, its steps grow in proportion.
    pub most: Option<u32>,
    /// A time at which it scaled. Its periods are counted from there.
    pub beat: i64,
    /// The seconds between two looks at its [demand](crate::Statistics::demand), if it has one.
    pub demand_step: Option<i64>,
}

impl Response {
    /// Whether its times are in range, so that following it ends and no sum overflows.
    pub(crate) fn is_lawful(&self) -> bool {
        let periods = [self.up.period, self.down.period, self.demand_step.unwrap_or(1)];
        periods.iter().all(|period| (1..=Trace::MAX_TIME).contains(period))
            && [self.delay, self.scale_down_wait].iter().all(|time| (0..=Trace::MAX_TIME).contains(time))
            && (-Trace::MAX_TIME..=Trace::MAX_TIME).contains(&self.beat)
    }
}

impl Default for Response {
    fn default() -> Self {
        Self {
            scales: true,
            delay: 0,
            up: Pace { period: 15, replicas: 4.0, share: 1.0 },
            down: Pace { period: 15, replicas: 1.0, share: 1.0 },
            scale_down_wait: 300,
            tolerance: 0.1,
            most: None,
            beat: 0,
            demand_step: None,
        }
    }
}
