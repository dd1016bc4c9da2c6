//! Reads and writes traces, and reads nodes, usage, CPU counters and dumps of objects.
//!
//! Linking this crate registers the `simkube`, `import` and `usage` sources for experiments.

mod alibaba;
mod anonymize;
mod changes_csv;
mod cpu;
mod import;
mod input;
mod kubectl;
mod nodes;
mod notes;
mod objects;
mod prometheus;
pub mod simkube;
mod table;
mod timeline;
mod usage;

pub use self::anonymize::anonymize;
pub use self::cpu::{CpuReport, CpuUse, USUAL_PERIOD_SECONDS};
pub use self::import::{Format, Import, Imported};
pub use self::input::read_text;
pub use self::kubectl::read_objects;
pub use self::nodes::read_nodes;
pub use self::table::{DateOrder, DecimalMark, TimeUnit};
pub use self::usage::{UsageFiles, UsageReading};
