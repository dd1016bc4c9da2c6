use serde::{Deserialize, Serialize};

use crate::action::Edit;
use crate::chain::Node;
use crate::error::Result;
use crate::observations::Observations;
use crate::pipeline::ScopeGraph;
use crate::random::Stream;
use crate::scope::Scope;
use crate::traits::{Clock, WalkStart};

/// Learns from the input how likely each change is, and how long it takes.
#[typetag::serde(tag = "type")]
pub trait StatsExtractor: Send + Sync {
    /// Learns once, for all scopes.
    fn extract(&self, observed: &Observations) -> Result<Box<dyn Statistics>>;
}

/// A way out of a state, found in the input or proposed by the action set.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Transition<'a> {
    /// The state that it leaves.
    pub state: &'a [i64],
    /// What it changes.
    pub edits: &'a [Edit],
    /// How often the input made this very change in this very state.
    pub times_seen: u32,
    /// Whether the action set proposes it.
    pub proposed: bool,
}

impl<'a> Transition<'a> {
    /// A transition with these fields.
    pub fn new(state: &'a [i64], edits: &'a [Edit], times_seen: u32, proposed: bool) -> Self {
        Self { state, edits, times_seen, proposed }
    }
}

/// What a [`StatsExtractor`] learned.
///
/// # Laws
/// - Weights are finite and not negative. Mean waits are finite and positive.
/// - All randomness comes from the stream that is passed in.
pub trait Statistics: Send + Sync {
    /// The transition's weight beside the others out of its state, whatever came before. 0 leaves it out.
    fn weight(&self, scope: &Scope, transition: &Transition<'_>) -> f64;

    /// The mean of the seconds spent in the state, given that this transition is the one taken.
    fn mean_wait(&self, scope: &Scope, transition: &Transition<'_>) -> f64;

    /// Draws a wait with the given mean. Contraction keeps only means, so this decides the distribution's shape.
    fn draw_wait(&self, _scope: &Scope, mean: f64, stream: &mut Stream) -> f64 {
        mean * stream.exponential()
    }

    /// The memory of one walk in one scope, for statistics in which the next move depends on more than the state.
    /// A scope has the same graph in every call.
    fn context<'a>(&'a self, _graph: &'a ScopeGraph, _start: &WalkStart) -> Option<Box<dyn Context + 'a>> {
        None
    }
}

/// A change of state, and when it happens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Move {
    /// A state of the scope's chain. The same state means that nothing happens until then, and to ask again.
    pub target: Node,
    /// Seconds from now.
    pub wait: f64,
}

/// What one walk remembers in one scope, such as its last direction and how long it has been still.
pub trait Context {
    /// Draws the next edge and its wait together, and remembers them. `None` holds the state to the end.
    fn next(&mut self, node: Node, now: i64, clock: &mut dyn Clock, stream: &mut Stream) -> Option<Move>;
}
