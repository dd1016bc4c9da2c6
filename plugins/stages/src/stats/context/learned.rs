//! What the contextual statistics keep of their input.

use skx_core::{Statistics, Stream};

use super::eras::{EraChances, Eras};
use super::examples::Outcome;
use super::forest::{BackOff, Forest, Leaves};
use super::memory::{Memory, Scales};
use super::rules::Rules;
use crate::request_history::RequestHistory;

/// How often to draw for a like change whose wait can be taken.
const SHARED_WAIT_TRIES: usize = 8;

pub struct Learned {
    pub scales: Scales,
    pub forest: Forest,
    /// By example: what happened.
    pub outcomes: Vec<Option<Outcome>>,
    /// How many examples have a change.
    pub changes: usize,
    pub shared_waits: f64,
    pub back_off: BackOff,
    /// By scope, input trace and member: the memory with which a walk begins.
    pub starts: Vec<Vec<Vec<Memory>>>,
    /// In the same order, what each did with its requests.
    pub requests: Vec<Vec<Vec<RequestHistory>>>,
    pub eras: Eras,
    /// By object, if walks keep the rules of an autoscaler.
    pub rules: Option<Vec<Rules>>,
    /// The context-free weights, which ordering and contraction use.
    pub frequencies: Box<dyn Statistics>,
}

impl Learned {
    /// What a workload does in the next slot, if anything.
    pub fn draw(&self, leaves: &mut Leaves, eras: &EraChances, stream: &mut Stream) -> Option<Outcome> {
        let outcome = self.outcomes[self.forest.draw(leaves, self.back_off, eras, stream)?]?;
        let tries = if stream.uniform() < self.shared_waits { SHARED_WAIT_TRIES } else { 0 };
        let anyone = BackOff { own: 0.0, ..self.back_off };
        let mut others = (0..tries).filter_map(|_| self.outcomes[self.forest.draw(leaves, anyone, eras, stream)?]);
        let like = others.find(|other| other.action.replicas.signum() == outcome.action.replicas.signum());
        Some(Outcome { wait: like.unwrap_or(outcome).wait, ..outcome })
    }
}
