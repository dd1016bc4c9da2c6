//! A generator's configuration: the plugin of each stage, and the budgets.

use std::num::{NonZeroI32, NonZeroU32};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::layers::{Leaf, lay_over};
use crate::model::Scoping;
use crate::registry::{Mistake, PluginKind, options_of, plugins};
use crate::settings::{SettingsReader, Share};
use crate::traits::{
    ActionSet, ArrivalModel, Autoscaler, Contractor, LoadModel, OrderingHeuristic, StatsExtractor, Walker,
};

const PHASE_KEYS: [&str; 3] = ["expand", "ordering", "contract"];
/// Far above the eight that experiments use, and within the `u16` that numbers a phase.
const MAX_PHASES: usize = 1000;

/// Everything that, with the input and a seed, fixes a generator's output. It is written as it is read.
#[derive(Serialize)]
pub struct Config {
    /// Draws the demand of the workloads that follow a load.
    pub load: Box<dyn LoadModel>,
    /// Turns demand into replicas.
    pub autoscaler: Box<dyn Autoscaler>,
    /// Draws Jobs, CronJobs and bare Pods.
    pub arrivals: Box<dyn ArrivalModel>,
    /// Which workloads share a graph.
    pub scope: Scoping,
    /// The most edges that one graph may have at any moment. Past it the run ends with an error.
    pub max_edges: usize,
    /// Learns probabilities and waits.
    pub stats: Box<dyn StatsExtractor>,
    /// Proposes changes that the input may not have.
    pub actions: Box<dyn ActionSet>,
    /// At least one.
    pub phases: Vec<PhasePlan>,
    /// Walks the result.
    pub walker: Box<dyn Walker>,
}

/// One expansion, and the contraction after it.
#[derive(Serialize)]
pub struct PhasePlan {
    /// How far it expands.
    pub expand: ExpandBudget,
    /// Decides which states are removed first.
    pub ordering: Box<dyn OrderingHeuristic>,
    /// Removes them.
    pub contract: ContractStage,
}

impl PhasePlan {
    /// A phase with the usual budget that removes half of the states.
    pub fn new(ordering: Box<dyn OrderingHeuristic>, contractor: Box<dyn Contractor>) -> Self {
        Self {
            expand: ExpandBudget::default(),
            ordering,
            contract: ContractStage { contractor, fraction: None, keep: None },
        }
    }
}

/// Where an expansion stops.
#[derive(Debug, Clone, Copy, Serialize)]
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
    /// The top-level keys of its file.
    pub const KEYS: &[&str] = &[
        "load",
        "autoscaler",
        "arrivals",
        "scope",
        "phases",
        "max_edges",
        "stats",
        "actions",
        "expand",
        "ordering",
        "contract",
        "walker",
    ];

    /// The usual `max_edges`.
    pub const MAX_EDGES: usize = 20_000_000;

    /// Reads a configuration from the tree that its TOML file holds. Reports every mistake.
    pub fn from_settings(settings: Value) -> Result<Self, Vec<Mistake>> {
        let mut reader = SettingsReader::new(settings);
        reader.require(&["load", "autoscaler", "arrivals", "scope", "stats", "actions", "walker"]);
        let scope = reader.value("scope");
        let max_edges = reader.value::<NonZeroI32>("max_edges").map(|max| max.get().try_into());
        let max_edges =
            max_edges.and_then(|max| max.inspect_err(|_| reader.refuse(&["max_edges"], "it must be above 0")).ok());
        let (load, autoscaler, arrivals) =
            (reader.plugin("load"), reader.plugin("autoscaler"), reader.plugin("arrivals"));
        let stats = reader.plugin("stats");
        let actions = reader.plugin("actions");
        let phases = read_phases(&mut reader);
        let walker = reader.plugin("walker");
        reader.finish(|| {
            Some(Self {
                load: load?,
                autoscaler: autoscaler?,
                arrivals: arrivals?,
                scope: scope?,
                max_edges: max_edges.unwrap_or(Self::MAX_EDGES),
                stats: stats?,
                actions: actions?,
                phases: Some(phases).filter(|phases| !phases.is_empty())?,
                walker: walker?,
            })
        })
    }

    /// The kind and name of each plugin in it.
    pub fn plugin_names(&self) -> Vec<(PluginKind, &'static str)> {
        let mut names = vec![
            (PluginKind::Load, self.load.typetag_name()),
            (PluginKind::Autoscaler, self.autoscaler.typetag_name()),
            (PluginKind::Arrivals, self.arrivals.typetag_name()),
            (PluginKind::Stats, self.stats.typetag_name()),
            (PluginKind::Actions, self.actions.typetag_name()),
            (PluginKind::Walker, self.walker.typetag_name()),
        ];
        // A load model may name forecasters among its options.
        let forecasters = options_of(&*self.load).remove("forecasters").unwrap_or_default();
        let is_named = |name: &str| forecasters.as_array().into_iter().flatten().any(|own| own["type"] == name);
        let named = plugins().into_iter().filter(|own| own.kind == PluginKind::Forecaster && is_named(&own.name));
        names.extend(named.map(|own| (own.kind, &*own.name)));
        for phase in &self.phases {
            names.push((PluginKind::Ordering, phase.ordering.typetag_name()));
            names.push((PluginKind::Contract, phase.contract.contractor.typetag_name()));
        }
        names
    }
}

/// `phases` is a count, or a list of tables that each change the top-level stages.
fn read_phases(reader: &mut SettingsReader) -> Vec<PhasePlan> {
    let shared: Map<String, Value> =
        PHASE_KEYS.into_iter().filter_map(|key| Some((key.to_owned(), reader.value(key)?))).collect();
    let listed = reader.with("phases", |phases| match phases {
        Value::Array(list) if (1..=MAX_PHASES).contains(&list.len()) => Ok(list),
        count => match count.as_u64().filter(|count| (1..=MAX_PHASES as u64).contains(count)) {
            Some(count) => Ok(vec![json!({}); count as usize]),
            None => {
                Err(vec![Mistake::at(&[], format!("expected a count from 1 to {MAX_PHASES}, or a list of tables"))])
            }
        },
    });
    let listed = listed.unwrap_or(vec![json!({})]);
    let stands_alone = shared.is_empty() && listed.iter().all(|own| *own != json!({}));
    let mut inherited = if stands_alone {
        Vec::new()
    } else {
        read_phase(phase_settings(&shared, json!({}))).err().unwrap_or_default()
    };
    let phases = reader.items("phases", listed, |_, own| {
        read_phase(phase_settings(&shared, own))
            .map_err(|mistakes| mistakes.into_iter().filter(|found| !inherited.contains(found)).collect())
    });
    reader.note(&[], std::mem::take(&mut inherited));
    phases
}

/// A phase's stages: its `own`, laid over the `shared` ones.
fn phase_settings(shared: &Map<String, Value>, own: Value) -> Value {
    let Value::Object(own) = own else { return own };
    let mut leaves = stage_leaves(shared);
    lay_over(&mut leaves, stage_leaves(&own));
    // An empty table has no leaf, and its key must still be checked.
    let mut tree = shared.keys().chain(own.keys()).map(|stage| (stage.clone(), json!({}))).collect();
    for leaf in &leaves {
        leaf.insert_into(&mut tree);
    }
    tree
}

/// A leaf for each option of each stage.
fn stage_leaves(stages: &Map<String, Value>) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    for (stage, settings) in stages {
        match settings.as_object() {
            Some(options) => leaves.extend(
                options
                    .iter()
                    .map(|(key, value)| Leaf { path: vec![stage.clone(), key.clone()], value: value.clone() }),
            ),
            None => leaves.push(Leaf { path: vec![stage.clone()], value: settings.clone() }.spelt_out()),
        }
    }
    leaves
}

fn read_phase(settings: Value) -> Result<PhasePlan, Vec<Mistake>> {
    let mut reader = SettingsReader::new(settings);
    reader.require(&["ordering", "contract"]);
    let expand = reader.with("expand", read_expand).unwrap_or_default();
    let (ordering, contract) = (reader.plugin("ordering"), reader.with("contract", read_contract));
    reader.finish(|| Some(PhasePlan { expand, ordering: ordering?, contract: contract? }))
}

fn read_expand(settings: Value) -> Result<ExpandBudget, Vec<Mistake>> {
    let mut reader = SettingsReader::new(settings);
    let default = ExpandBudget::default();
    let depth = reader.value("depth").unwrap_or(default.depth);
    let max_states = reader.value::<NonZeroU32>("max_states").map_or(default.max_states, |max| max.get() as usize);
    reader.finish(|| Some(ExpandBudget { depth, max_states }))
}

fn read_contract(settings: Value) -> Result<ContractStage, Vec<Mistake>> {
    let mut reader = SettingsReader::new(settings);
    let fraction = reader.value::<Share>("fraction").map(|share| share.0);
    let keep = reader.value("keep");
    let contractor = reader.rest_as_plugin();
    reader.finish(|| Some(ContractStage { contractor: contractor?, fraction, keep }))
}
