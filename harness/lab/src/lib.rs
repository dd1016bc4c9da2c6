//! Configuration and experiment files, their trials, and the comparison of their results.

mod comparison;
mod configuration;
mod document;
mod experiment;
mod trials;
mod variants;

pub use self::configuration::{Configuration, Setting};
pub use self::document::Shipped;
pub use self::experiment::Experiment;
pub use self::trials::{Outcome, Timing};
