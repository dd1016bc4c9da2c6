//! Reads and writes traces. Linking this crate registers the `simkube` and `import` sources for experiments.

mod alibaba;
mod anonymize;
mod changes_csv;
mod import;
mod input;
mod prometheus;
pub mod simkube;
mod table;
mod timeline;

pub use self::anonymize::anonymize;
pub use self::import::{Format, Import, Imported};
pub use self::table::{DateOrder, DecimalMark, TimeUnit};
