//! Configuration and experiment files, their trials, the result store, and the comparison of results.
//!
//! An [`Experiment`] and its data make a [`Plan`]. An [`Executor`] runs the trials that the [`Store`] lacks, each in a
//! process of its own. The plan's [`Manifest`] and the store then give the results.
//!
//! This crate is a part of the `skx` binary, and offers no interface: any release may change it.
#![doc(hidden)]

mod comparison;
mod configuration;
mod dataset;
mod digest;
mod document;
mod executor;
mod experiment;
mod loading;
mod manifest;
mod nodes;
mod output;
mod placement_file;
mod plan;
mod program;
mod schedule;
mod statistics;
mod store;
mod text_file;
mod trial;
mod variants;
mod worker;

pub use self::configuration::{Configuration, Setting};
pub use self::digest::sha256;
pub use self::document::Shipped;
pub use self::executor::{Dask, Executor, Local};
pub use self::experiment::Experiment;
pub use self::manifest::{Manifest, Outcome, Timing};
pub use self::nodes::open_nodes;
pub use self::output::{Draft, FolderLock, OutputFile, abandon_outputs};
pub use self::placement_file::{PLACEMENT_SIGNATURE, open_placement, placement_text};
pub use self::plan::Plan;
pub use self::program::{NotedNodes, Program};
pub use self::schedule::{Pending, Standing, check_in_isolation};
pub use self::store::Store;
pub use self::worker::serve;
