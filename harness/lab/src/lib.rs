//! Configuration and experiment files, their trials, the result store, and the comparison of results.
//!
//! An [`Experiment`] and its data make a [`Plan`]. An [`Executor`] runs the trials that the [`Store`] lacks, each in a
//! process of its own. The plan's [`Manifest`] and the store then give the results.
//!
//! This crate is a part of the `skx` binary, and offers no interface: any release may change it.

mod analysis;
mod check;
mod digest;
mod output;
mod program;
mod run;
mod spec;

pub use self::analysis::tabulation::{Outcome, Timing};
pub use self::check::{Check, HeldBack, Trust};
pub use self::digest::sha256;
pub use self::output::{Draft, FolderLock, OutputFile, abandon_outputs};
pub use self::program::{NotedNodes, Program};
pub use self::run::executor::{Dask, Executor, Local};
pub use self::run::manifest::Manifest;
pub use self::run::plan::{KeptTrial, Plan};
pub use self::run::schedule::{Pending, Standing, check_in_isolation};
pub use self::run::store::Store;
pub use self::run::worker::{leave, serve};
pub use self::spec::configuration::Configuration;
pub use self::spec::document::Shipped;
pub use self::spec::experiment::Experiment;
pub use self::spec::nodes::open_nodes;
pub use self::spec::placement_file::{PLACEMENT_SIGNATURE, open_placement, placement_text};
pub use self::spec::scenario::{LoadedScenario, ScenarioFile};
pub use self::spec::setting::Setting;
