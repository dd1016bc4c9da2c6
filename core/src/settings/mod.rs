//! A generator's configuration, and how settings are read and layered.

mod config;
pub mod layers;
mod options;
mod reader;

pub use self::config::{Config, ContractStage, ExpandBudget, PhasePlan};
pub use self::options::{NonNegative, Seconds, Share};
pub use self::reader::SettingsReader;
