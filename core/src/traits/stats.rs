use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::graph::{Node, ScopeGraph};
use crate::model::{Edit, Observations, Scope};
use crate::random::{Seed, Stream};
use crate::traits::{Clock, WalkStart};

/// Learns from the input how likely each change is, and how long it takes.
///
/// ```
/// use skx_core::*;
///
/// /// Every change is as likely as any other, and they come at the input's mean rate.
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct MeanRate {}
///
/// #[typetag::serde(name = "mean-rate")]
/// impl StatsExtractor for MeanRate {
///     fn extract(&self, observed: &Observations) -> Result<Box<dyn Statistics>> {
///         let paths = observed.scopes.iter().flat_map(|scope| &scope.paths);
///         let changes: usize = paths.map(|path| path.steps.len()).sum();
///         Ok(Box::new(MeanWait(observed.duration().max(1) as f64 / changes.max(1) as f64)))
///     }
/// }
///
/// struct MeanWait(f64);
///
/// impl Statistics for MeanWait {
///     fn weight(&self, _: &Scope, _: &Transition<'_>) -> f64 {
///         1.0
///     }
///
///     fn mean_wait(&self, _: &Scope, _: &Transition<'_>) -> f64 {
///         self.0
///     }
/// }
///
/// let trace = fixtures::replica_trace(&[("web", &[(0, 2), (100, 5), (400, 2)])], 600)?;
/// let observed = Observations::new(vec![trace], Scoping::Workload)?;
/// let (scope, statistics) = (&observed.scopes[0], MeanRate {}.extract(&observed)?);
/// let first = Transition::new(&scope.paths[0].opening, &scope.paths[0].steps[0].edits, 1, false);
/// assert_eq!(statistics.mean_wait(scope, &first), 300.0);
/// # Ok::<(), Error>(())
/// ```
#[typetag::serde(tag = "type")]
pub trait StatsExtractor: Send + Sync {
    /// Learns once, for all scopes.
    fn extract(&self, observed: &Observations) -> Result<Box<dyn Statistics>>;
}

/// A way out of a state, found in the input or proposed by the action set.
#[derive(Debug, Clone, Copy)]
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

    /// Statistics that stand in for these in one walk. They hold what all its scopes share, such as weights that
    /// are drawn from `seed`. With `None`, every walk uses these.
    fn for_walk<'a>(&'a self, _start: &WalkStart, _seed: Seed) -> Option<Box<dyn Statistics + 'a>> {
        None
    }

    /// Whether no [context](Self::context) of a walk depends on what the others have done, or when. A walker may then
    /// walk its scopes on several threads. skx does not ask this of a plugin library.
    fn has_independent_contexts(&self) -> bool {
        false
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
