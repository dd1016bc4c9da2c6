//! The CPU counters of cgroups, pods and threads: from a cgroup v2 tree, or from Prometheus.

mod cgroup_tree;
mod counters;
mod prometheus;
mod report;

use std::path::PathBuf;
use std::time::Duration;

use skx_core::Result;

use self::counters::Counters;
pub use self::counters::USUAL_PERIOD_SECONDS;
pub use self::report::{CpuReport, CpuUse};

impl CpuReport {
    /// Samples a live cgroup v2 tree every `interval`, for `duration`.
    pub fn sample(tree: &std::path::Path, duration: Duration, interval: Duration) -> Result<Self> {
        let mut counters = Counters::default();
        cgroup_tree::sample(tree, duration, interval, &mut counters)?;
        counters.finish(tree.to_owned())
    }

    /// Reads copies of a tree that were made `interval` apart.
    pub fn of_copies(copies: &[PathBuf], interval: Duration) -> Result<Self> {
        let mut counters = Counters::default();
        cgroup_tree::read_copies(copies, interval, &mut counters)?;
        counters.finish(copies.first().cloned().unwrap_or_default())
    }

    /// Reads saved `query_range` replies of cAdvisor's series.
    pub fn of_replies(files: &[PathBuf]) -> Result<Self> {
        let mut counters = Counters::default();
        prometheus::read(files, &mut counters)?;
        counters.finish(files.first().cloned().unwrap_or_default())
    }
}
