//! The data that passes from the lab to the reports. It is no part of the interface.

mod figure_data;
mod tables;

pub use self::figure_data::{Band, FigureData, Histogram};
pub use self::tables::{Baseline, Difference, Estimate, ResultTable, Results, VariantResult, Verdict};
