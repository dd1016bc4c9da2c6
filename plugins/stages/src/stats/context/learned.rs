//! What the contextual statistics keep of their input.

use skx_core::{Statistics, Stream};

use super::budget::Budget;
use super::eras::EraChances;
use super::examples::Outcome;
use super::forest::{BackOff, Forest, Leaves};
use super::memory::{Memory, Scales};
use super::rules::Rules;
use crate::load::Loads;
use crate::request_history::RequestHistory;

/// How often to draw for a like change whose wait can be taken.
const SHARED_WAIT_TRIES: usize = 8;
/// How often to draw for an example of an era that counts. A leaf may have none.
const ERA_TRIES: usize = 16;

pub struct Learned {
    pub scales: Scales,
    pub forest: Forest,
    /// By example: what happened, and how far through its trace that was.
    pub outcomes: Vec<Option<Outcome>>,
    pub progress: Vec<f32>,
    /// How many examples have a change.
    pub changes: usize,
    /// Whether none of those changes anything but replicas.
    pub has_only_scaling: bool,
    pub shared_waits: f64,
    pub back_off: BackOff,
    /// By scope, input trace and member: the memory with which a walk begins.
    pub starts: Vec<Vec<Vec<Memory>>>,
    /// In the same order, what each did with its requests.
    pub requests: Vec<Vec<Vec<RequestHistory>>>,
    pub loads: Loads,
    /// Whether loads were looked for, so that workloads peak together if they did so in the input.
    pub follows_load: bool,
    pub budget: Option<Budget>,
    /// Whether each sample weighs the eras of the input differently.
    pub has_eras: bool,
    /// By object, if walks keep the rules of an autoscaler.
    pub rules: Option<Vec<Rules>>,
    /// The context-free weights, which ordering and contraction use.
    pub frequencies: Box<dyn Statistics>,
    /// The same, learned with the loads that may be chance, if there are any. Some samples use it.
    pub with_doubtful_loads: Option<Box<Learned>>,
}

impl Learned {
    /// What a workload does in the next slot, if anything.
    pub fn draw(&self, leaves: &mut Leaves, eras: Option<&EraChances>, stream: &mut Stream) -> Option<Outcome> {
        let mut example = self.forest.draw(leaves, self.back_off, stream)?;
        for _ in 0..ERA_TRIES {
            if eras.is_none_or(|eras| stream.uniform() < eras.of(self.progress[example])) {
                break;
            }
            example = self.forest.draw(leaves, self.back_off, stream)?;
        }
        let outcome = self.outcomes[example]?;
        let tries = if stream.uniform() < self.shared_waits { SHARED_WAIT_TRIES } else { 0 };
        let anyone = BackOff { own: 0.0, ..self.back_off };
        let mut others = (0..tries).filter_map(|_| self.outcomes[self.forest.draw(leaves, anyone, stream)?]);
        let like = others.find(|other| other.shift.replicas.signum() == outcome.shift.replicas.signum());
        Some(Outcome { wait: like.unwrap_or(outcome).wait, ..outcome })
    }
}
