use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::graph::{Node, ScopeGraph};
use crate::model::Observations;
use crate::random::Seed;
use crate::traits::{Statistics, WalkStart};

/// Walks all scopes and merges them in time.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use skx_core::*;
///
/// /// Each scope takes one step, a minute after the start, along its first exit.
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct OneStep {}
///
/// #[typetag::serde(name = "one-step")]
/// impl Walker for OneStep {
///     fn prepare(&self, _: &Observations) -> Result<Box<dyn Walks>> {
///         Ok(Box::new(OneStep {}))
///     }
/// }
///
/// impl Walks for OneStep {
///     fn walk(&self, walk: &Walk<'_>, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) -> Result<()> {
///         for (scope, graph) in walk.graphs.iter().enumerate() {
///             let here = walk.start.node(graph);
///             let Some(exit) = graph.chain().row(here).iter().find(|edge| edge.target != here) else { continue };
///             if emit(Step { time: walk.start.time + 60, scope, node: exit.target }).is_break() {
///                 break;
///             }
///         }
///         Ok(())
///     }
/// }
///
/// # use skx_stages as _;
/// // The other stages are built in, and come from `skx-stages`.
/// let settings = serde_json::json!({
///     "scope": "workload", "stats": "frequency", "actions": "observed", "ordering": "min-fill", "contract": "exact",
///     "walker": "markov", "load": "none", "autoscaler": "hpa", "arrivals": "resample",
/// });
/// let mut config = Config::from_settings(settings).unwrap();
/// config.walker = Box::new(OneStep {});
///
/// let trace = fixtures::replica_trace(&[("web", &[(0, 2), (100, 5), (400, 2)])], 600)?;
/// let model = Model::build(vec![trace], config.into(), BuildOptions::new(Origin::FirstState, Seed(1)))?;
/// let sample = Trace::collect(&model.sample(0, Length::AsInput)?)?;
/// assert_eq!(sample.later_changes().iter().map(|change| change.time).collect::<Vec<_>>(), [60]);
/// # Ok::<(), Error>(())
/// ```
#[typetag::serde(tag = "type")]
pub trait Walker: Send + Sync {
    /// Looks at the input once, for all the walks of one [`Model`](crate::Model).
    fn prepare(&self, observed: &Observations) -> Result<Box<dyn Walks>>;
}

/// A [`Walker`] that has seen its input.
///
/// # Laws
/// - Steps come in time order, after the walk's start. A scope takes one step a second at most.
/// - Each step leads to another state of its scope's chain.
/// - The walk goes on until `emit` breaks, or no scope is expected to move before the end.
/// - The walk's seed fixes every step.
pub trait Walks: Send + Sync {
    /// Makes one walk.
    fn walk(&self, walk: &Walk<'_>, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) -> Result<()>;
}

/// All that a [`Walker`] is given.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    /// The contracted graphs to walk. One that is listed twice is walked twice, with a history each.
    pub graphs: &'a [&'a ScopeGraph],
    /// The input.
    pub observed: &'a Observations,
    /// What was learned from the input.
    pub statistics: &'a dyn Statistics,
    /// Where and when the walk begins.
    pub start: WalkStart,
    /// The root of this walk's random streams.
    pub seed: Seed,
    /// How many threads it may keep busy. Its steps must not depend on that.
    pub threads: usize,
}

impl<'a> Walk<'a> {
    /// One that keeps to one thread.
    pub fn new(
        graphs: &'a [&'a ScopeGraph],
        observed: &'a Observations,
        statistics: &'a dyn Statistics,
        start: WalkStart,
        seed: Seed,
    ) -> Self {
        Self { graphs, observed, statistics, start, seed, threads: 1 }
    }
}

/// One scope changes its state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Step {
    /// Unix seconds.
    pub time: i64,
    /// An index into [`Walk::graphs`].
    pub scope: usize,
    /// The new state.
    pub node: Node,
}
