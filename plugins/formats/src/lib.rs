//! Reads and writes traces, and reads nodes and usage.
//!
//! Linking this crate registers the `simkube`, `import` and `usage` sources for experiments.

mod alibaba;
mod anonymize;
mod changes_csv;
mod import;
mod input;
mod kubectl;
mod nodes;
mod notes;
mod prometheus;
pub mod simkube;
mod table;
mod timeline;
mod usage;

pub use self::anonymize::anonymize;
pub use self::import::{Format, Import, Imported};
pub use self::nodes::read_nodes;
pub use self::table::{DateOrder, DecimalMark, TimeUnit};
pub use self::usage::{UsageFiles, UsageReading};
