//! The CPU counters of cgroups, pods and threads: from a cgroup v2 tree, from Prometheus, or from a trace of the scheduler.

mod cgroup_tree;
mod counters;
mod prometheus;
mod report;
mod sched_events;
mod sched_trace;

use std::path::{Path, PathBuf};
use std::time::Duration;

use skx_core::Result;

use self::counters::Counters;
pub use self::counters::USUAL_PERIOD_SECONDS;
pub use self::report::{CpuReport, CpuUse, ThreadState, ThreadTimeline};
use crate::input::Input;

impl CpuReport {
    /// Samples a live cgroup v2 tree every `interval`, for `duration`.
    pub fn sample(tree: &Path, duration: Duration, interval: Duration) -> Result<Self> {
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

    /// Whether a file begins like a trace of the kernel's scheduler.
    pub fn is_trace(file: &Path) -> bool {
        let is_perf_s = |head: &[u8]| head.starts_with(b"# ====") || head.starts_with(sched_trace::PERF_DATA);
        let has_events = |mut input: Input<'_>| {
            !input.is_json() && input.peek().is_ok_and(|head| head.windows(6).any(|word| word == b"sched_"))
        };
        Input::open(file)
            .is_ok_and(|mut input| input.peek().is_ok_and(is_perf_s) || input.into_text().is_ok_and(has_events))
    }

    /// Reads what `perf script` or `trace-cmd report` printed. A cgroup v2 `tree` places the threads that are older.
    pub fn of_trace(file: &Path, tree: Option<&Path>) -> Result<Self> {
        sched_trace::read(file, tree)
    }

    /// Reads saved `query_range` replies of cAdvisor's series.
    pub fn of_replies(files: &[PathBuf]) -> Result<Self> {
        let mut counters = Counters::default();
        prometheus::read(files, &mut counters)?;
        counters.finish(files.first().cloned().unwrap_or_default())
    }
}
