//! Replays a [`Workload`] on a simulated cluster.
//!
//! Linking this crate registers the placements, the `scheduling` metric, the studies, and their simulated sources.

mod learning;
mod metric;
mod outcome;
mod placement;
mod repack;
mod replay;
mod simulated;
mod sizing;
mod studies;
mod waiting;
mod workload;

pub use self::outcome::{Fate, Moment, Outcome, Waits};
pub use self::placement::Learned;
pub use self::repack::{Migration, Repacking};
pub use self::replay::{Replay, StartupDelay};
pub use self::sizing::{Percent, remove_nodes};
pub use self::workload::{Millis, Pod, UsageShape, Workload};
