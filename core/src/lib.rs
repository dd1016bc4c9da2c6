//! The trace model, plugin traits and pipeline of skx. It does no I/O and names no plugin.
//!
//! A [`Model`] is built from [`Trace`]s and a [`Config`]. Its stages are plugins: a [`StatsExtractor`] learns from
//! the input, an [`ActionSet`] expands the graph of each [`Scope`], an [`OrderingHeuristic`] and a [`Contractor`]
//! shrink it, and a [`Walker`] makes synthetic traces from it. A [`Metric`] scores them.

mod action;
mod chain;
mod cluster;
mod config;
mod cut;
mod error;
pub mod fixtures;
mod grouping;
mod observations;
mod options;
mod pipeline;
mod portrait;
mod progress;
mod quantity;
mod random;
mod registry;
mod results;
mod scope;
mod settings;
mod states;
mod trace;
mod traits;
mod usage;
mod wire;
mod work_graph;

#[doc(hidden)]
pub use inventory;

pub use self::action::{ActionList, ActionType, Edit};
pub use self::chain::{Chain, Edge, Node};
pub use self::cluster::{Amounts, BestScore, Cluster, ClusterNode, NodeSpec, Slot};
pub use self::config::{Config, ContractStage, ExpandBudget, PhasePlan};
pub use self::cut::Cut;
pub use self::error::{Error, Result, catching, unknown_name};
pub use self::observations::{Observations, Origin};
pub use self::options::{NonNegative, Seconds, Share};
pub use self::pipeline::*;
// These pass from the lab to the reports, and are no part of the interface.
#[doc(hidden)]
pub use self::portrait::{Band, Histogram, Portrait};
pub use self::progress::{Progress, Silent};
pub use self::quantity::{Quantity, QuantityError};
pub use self::random::{Seed, Stream};
pub use self::registry::{
    Builder, Mistake, OptionInfo, PluginInfo, PluginKind, PluginTrait, Registration, add_plugin, build_plugin, plugins,
};
#[doc(hidden)]
pub use self::results::{Baseline, Difference, Estimate, ResultTable, Results, VariantResult, Verdict};
pub use self::scope::{Field, Member, ObservedPath, ObservedStep, Role, Scope, Scoping};
pub use self::settings::SettingsReader;
pub use self::trace::*;
pub use self::traits::*;
pub use self::usage::{UsageSample, UsageSeries};
pub use self::work_graph::{GraphPatch, WorkGraph};

/// This crate's source.
#[cfg(feature = "sources")]
#[doc(hidden)]
pub static SOURCES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
