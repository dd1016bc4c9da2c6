//! A generator's configuration: the plugin of each stage, and the budgets.

use std::num::{NonZeroU32, NonZeroUsize};

use serde::Serialize;
use serde_json::Value;

use crate::options::Share;
use crate::pipeline::ArrivalMode;
use crate::registry::Mistake;
use crate::scope::Scoping;
use crate::settings::SettingsReader;
use crate::traits::{ActionSet, Contractor, OrderingHeuristic, StatsExtractor, Walker};

/// Everything that, with the input and a seed, fixes a generator's output.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Config {
    /// Which workloads share a graph.
    pub scope: Scoping,
    /// How many times to expand and then contract.
    pub phases: u32,
    /// The most edges that one graph may have at any moment. Past it the run ends with an error.
    pub max_edges: usize,
    /// What becomes of Jobs, CronJobs and bare Pods.
    pub arrivals: ArrivalMode,
    /// Learns probabilities and waits.
    pub stats: Box<dyn StatsExtractor>,
    /// Proposes changes that the input may not have.
    pub actions: Box<dyn ActionSet>,
    /// How far each phase expands.
    pub expand: ExpandBudget,
    /// Decides which states are removed first.
    pub ordering: Box<dyn OrderingHeuristic>,
    /// Removes them.
    pub contract: ContractStage,
    /// Walks the result.
    pub walker: Box<dyn Walker>,
}

/// Where an expansion stops.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct ExpandBudget {
    /// The most actions between a new state and one that the phase starts from.
    pub depth: u32,
    /// No state is added to a graph that has this many.
    pub max_states: usize,
}

impl Default for ExpandBudget {
    fn default() -> Self {
        Self { depth: 3, max_states: 2_000_000 }
    }
}

/// A contractor, and where it stops.
#[derive(Serialize)]
#[non_exhaustive]
pub struct ContractStage {
    /// The method.
    #[serde(flatten)]
    pub contractor: Box<dyn Contractor>,
    /// Stop when this share of the states is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fraction: Option<f64>,
    /// Stop when this many states are left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<usize>,
}

impl ContractStage {
    /// How many of `states` to remove: whichever stop comes first, or half if none is set.
    pub fn removals(&self, states: usize) -> usize {
        // The margin keeps 0.29 x 100 from falling to 28.
        let by_fraction = self.fraction.map(|fraction| (fraction * states as f64 + 1e-9) as usize);
        let by_keep = self.keep.map(|keep| states.saturating_sub(keep));
        by_fraction.into_iter().chain(by_keep).min().unwrap_or(states / 2)
    }
}

impl Config {
    /// Reads a configuration from the tree that its TOML file holds. Reports every mistake.
    pub fn from_settings(settings: Value) -> Result<Self, Vec<Mistake>> {
        let mut reader = SettingsReader::new(settings);
        reader.require(&["scope", "stats", "actions", "ordering", "contract", "walker"]);
        let scope = reader.value("scope");
        let phases = reader.value("phases").map_or(1, NonZeroU32::get);
        let max_edges = reader.value("max_edges").map_or(20_000_000, NonZeroUsize::get);
        let arrivals = reader.value("arrivals").unwrap_or(ArrivalMode::Resample);
        let stats = reader.plugin("stats");
        let actions = reader.plugin("actions");
        let expand = reader.with("expand", read_expand).unwrap_or_default();
        let ordering = reader.plugin("ordering");
        let contract = reader.with("contract", read_contract);
        let walker = reader.plugin("walker");
        reader.finish(|| {
            Some(Self {
                scope: scope?,
                phases,
                max_edges,
                arrivals,
                stats: stats?,
                actions: actions?,
                expand,
                ordering: ordering?,
                contract: contract?,
                walker: walker?,
            })
        })
    }
}

fn read_expand(settings: Value) -> Result<ExpandBudget, Vec<Mistake>> {
    let mut reader = SettingsReader::new(settings);
    let default = ExpandBudget::default();
    let depth = reader.value("depth").unwrap_or(default.depth);
    let max_states = reader.value::<NonZeroU32>("max_states").map_or(default.max_states, |max| max.get() as usize);
    reader.finish(|| Some(ExpandBudget { depth, max_states }))
}

fn read_contract(settings: Value) -> Result<ContractStage, Vec<Mistake>> {
    let table = if settings.is_string() { serde_json::json!({ "type": settings }) } else { settings };
    let mut reader = SettingsReader::new(table);
    let fraction = reader.value::<Share>("fraction").map(|share| share.0);
    let keep = reader.value("keep");
    let contractor = reader.rest_as_plugin();
    reader.finish(|| Some(ContractStage { contractor: contractor?, fraction, keep }))
}
