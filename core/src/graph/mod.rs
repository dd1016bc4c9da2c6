//! Markov chains: as they are walked, as they are contracted, and with the states that their nodes stand for.

mod chain;
mod meaning;
mod probability_key;
mod reports;
mod scope_graph;
mod weighted_graph;
mod work_graph;

pub use self::chain::{Chain, Edge, Node};
pub(crate) use self::meaning::Meaning;
pub use self::probability_key::ProbabilityKey;
pub use self::reports::{ContractionReport, ExpansionReport, ExpansionStop};
pub use self::scope_graph::{GraphRecord, Phase, PhaseGraphs, ScopeGraph};
pub use self::weighted_graph::{LinkedPartitioner, Partitioner, WeightedGraph, partition_in_host};
pub use self::work_graph::{GraphPatch, WorkGraph};
