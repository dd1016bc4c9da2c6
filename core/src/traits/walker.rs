use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::chain::Node;
use crate::error::Result;
use crate::observations::{Observations, Origin};
use crate::pipeline::ScopeGraph;
use crate::random::Seed;
use crate::traits::Statistics;

/// Walks all scopes and merges them in time.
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
#[non_exhaustive]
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
}

impl<'a> Walk<'a> {
    #[doc(hidden)]
    pub fn new(
        graphs: &'a [&'a ScopeGraph],
        observed: &'a Observations,
        statistics: &'a dyn Statistics,
        start: WalkStart,
        seed: Seed,
    ) -> Self {
        Self { graphs, observed, statistics, start, seed }
    }
}

/// Where and when a walk begins.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WalkStart {
    /// The input trace that it sets out from.
    pub trace: usize,
    /// At which end of that trace.
    pub origin: Origin,
    /// The clock, in Unix seconds.
    pub time: i64,
    /// The time after which no step is wanted.
    pub end: i64,
}

/// The time that all scopes of a walk share. It may run fast or slow, which makes them busy or quiet together.
pub trait Clock {
    /// The real seconds from `now` in which as much happens as in `seconds` at the usual pace.
    fn stretch(&mut self, now: i64, seconds: f64) -> f64;
}

/// A clock that always has the usual pace.
#[derive(Debug, Clone, Copy)]
pub struct SteadyClock;

impl Clock for SteadyClock {
    fn stretch(&mut self, _now: i64, seconds: f64) -> f64 {
        seconds
    }
}

impl WalkStart {
    /// The state in which a scope begins.
    pub fn node(&self, graph: &ScopeGraph) -> Node {
        graph.chain().starts()[self.trace]
    }

    /// How many seconds a scope has already been in that state, as far as is known.
    pub fn still_for(&self, graph: &ScopeGraph) -> i64 {
        match self.origin {
            Origin::FirstState => 0,
            Origin::LastState => graph.scope().paths[self.trace].still_for(),
        }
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
