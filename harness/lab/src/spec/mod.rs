//! What users write: experiments, configurations, nodes and placements.

pub mod command;
pub mod configuration;
pub mod dataset;
pub mod diagnostic;
pub mod document;
pub mod experiment;
mod extends;
pub mod generator;
pub mod limits;
mod migration;
pub mod nodes;
pub mod phases;
pub mod placement_file;
pub mod scenario;
pub mod scorer;
pub mod scores;
pub mod setting;
pub mod task;
pub mod variants;
