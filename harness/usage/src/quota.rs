//! What a CPU limit does to a burst of work, under the kernel's bandwidth control.

/// The kernel takes no smaller quota.
const MIN_QUOTA_MICROS: u64 = 1000;

/// Work that arrives at once, at the start of a period, in a container that is otherwise idle.
///
/// That is the worst time for it: later in a period, the next quota comes sooner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Burst {
    work: u64,
    threads: u64,
    period: u64,
}

fn micros(seconds: f64) -> u64 {
    ((seconds * 1e6).round() as u64).max(1)
}

impl Burst {
    /// `cpu_seconds` in all, shared evenly by `threads` that each have a core, under a quota of this period.
    pub fn new(cpu_seconds: f64, threads: u16, period_seconds: f64) -> Self {
        Self { work: micros(cpu_seconds), threads: threads.max(1).into(), period: micros(period_seconds) }
    }

    /// The seconds that it takes with no limit.
    pub fn unthrottled_seconds(&self) -> f64 {
        self.work as f64 / self.threads as f64 / 1e6
    }

    /// The quota is limit x period. Once the threads have used it, they all wait for the next period.
    fn quota(&self, limit_cores: f64) -> u64 {
        ((limit_cores * self.period as f64).round() as u64).max(MIN_QUOTA_MICROS)
    }

    /// The periods in which it is throttled.
    pub fn throttled_periods(&self, limit_cores: f64) -> u64 {
        let quota = self.quota(limit_cores);
        if quota >= self.threads.saturating_mul(self.period) { 0 } else { self.work.div_ceil(quota) - 1 }
    }

    /// The seconds that a limit adds.
    pub fn added_seconds(&self, limit_cores: f64) -> f64 {
        let idle_in_each = self.period as f64 - self.quota(limit_cores) as f64 / self.threads as f64;
        self.throttled_periods(limit_cores) as f64 * idle_in_each.max(0.0) / 1e6
    }

    /// The smallest limit that adds nothing, in cores, rounded up to a thousandth.
    pub fn smallest_limit(&self) -> f64 {
        (u128::from(self.work) * 1000).div_ceil(self.period.into()).min(u128::from(self.threads) * 1000) as f64 / 1e3
    }
}
