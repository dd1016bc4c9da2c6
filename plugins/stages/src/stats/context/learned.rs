//! What the contextual statistics keep of their input.

use skx_core::{Statistics, Stream};

use super::examples::{Outcome, StartMemories};
use super::forest::{BackOff, Forest, Leaves};
use super::memory::Scales;

/// How often to draw for a like change whose wait can be taken.
const SHARED_WAIT_TRIES: usize = 8;

pub struct Learned {
    pub scales: Scales,
    pub forest: Forest,
    pub outcomes: Vec<Option<Outcome>>,
    pub has_changes: bool,
    pub shared_waits: f64,
    pub back_off: BackOff,
    pub starts: StartMemories,
    /// The context-free weights, which ordering and contraction use.
    pub frequencies: Box<dyn Statistics>,
}

impl Learned {
    /// What a workload does in the next slot, if anything.
    pub fn draw(&self, leaves: &mut Leaves, stream: &mut Stream) -> Option<Outcome> {
        let outcome = self.outcomes[self.forest.draw(leaves, self.back_off, stream)?]?;
        let tries = if stream.uniform() < self.shared_waits { SHARED_WAIT_TRIES } else { 0 };
        let anyone = BackOff { own: 0.0, ..self.back_off };
        let mut others = (0..tries).filter_map(|_| self.outcomes[self.forest.draw(leaves, anyone, stream)?]);
        let like = others.find(|other| other.shift.replicas.signum() == outcome.shift.replicas.signum());
        Some(Outcome { wait: like.unwrap_or(outcome).wait, ..outcome })
    }
}
