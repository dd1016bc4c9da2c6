mod examples;
mod forest;
mod learned;
mod memory;
mod shift;
mod walking;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    Context, NonNegative, Observations, Origin, Result, Role, Scope, ScopeGraph, Seed, Share, Statistics,
    StatsExtractor, Transition, WalkStart,
};

use self::examples::{Example, Outcome, StartMemories, replay};
use self::forest::{ANSWER_CLASSES, BackOff, Forest, Growth, Labels, NO_ANSWER, Training};
use self::learned::Learned;
use self::memory::{Cue, Scales};
use self::shift::Turn;
use self::walking::ScopeWalk;
use super::frequency::Frequency;
use crate::time_scales::TimeScales;

/// Beyond this many examples a uniform sample of them is kept.
const MAX_EXAMPLES: usize = 250_000;
/// Trees times examples. Few examples give trees that differ much, so more of them are grown.
const TREE_BUDGET: usize = 200_000;
const SPLIT_TRIES: usize = 24;
/// Habits drift slowly, so a split on one may only tell early from late. It needs this much more log-likelihood.
const HABIT_PENALTY: f64 = 10.0;
/// Keeps the oldest weight above the rounding of the sums.
const MAX_HALVINGS: f64 = 30.0;

/// Draws each workload's next change and its wait together, from what workloads did in a like context.
///
/// The input becomes examples: a workload's context after each change and each slot of stillness, and what it did
/// within the next slot. Randomised trees sort them by the context that predicts the direction, size and wait. A walk
/// keeps the same context, draws one example from its leaves, and takes the edge that is nearest to that change. Recent
/// examples and the workload's own weigh more; then come those of its like, and then, up the tree, the pool.
///
/// Ordering and contraction see the weights of `frequency` for each workload, divided by the size of the step.
///
/// Reference: extremely randomised trees (Geurts, Ernst and Wehenkel), used as a conditional distribution.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Contextual {
    /// What the context holds. `moves`: the last steps and gap, the stillness, and the current run. `level`: offsets
    /// from the settled level, recent means and own range. `habits`: rates and step sizes. `cycle`: the usual level at
    /// this point of a daily or other cycle.
    cues: Vec<Cue>,
    /// Multiplies the size of leaves and the evidence that a split needs. Both grow with the number of examples.
    coarseness: NonNegative,
    /// The extra weight of a workload's own examples.
    own_weight: NonNegative,
    /// The share of changes that take their wait from a like change of any workload, so that a workload does not
    /// repeat its own timing.
    shared_waits: Share,
    /// A node of n examples passes a draw to its parent with probability `back_off` / (n + `back_off`).
    back_off: NonNegative,
    /// In a continuation: how many times an example's weight halves from the end of the input back to its start.
    recency: NonNegative,
    /// How many of its changes a prior trace lends, each with its share of the stillness between them.
    prior_weight: NonNegative,
}

impl Default for Contextual {
    fn default() -> Self {
        Self {
            cues: Cue::ALL.to_vec(),
            coarseness: NonNegative(1.0),
            own_weight: NonNegative(30.0),
            shared_waits: Share(0.75),
            back_off: NonNegative(0.5),
            recency: NonNegative(3.0),
            prior_weight: NonNegative(200.0),
        }
    }
}

skx_core::register!(StatsExtractor, Contextual);

#[typetag::serde(name = "context")]
impl StatsExtractor for Contextual {
    fn extract(&self, observed: &Observations) -> Result<Box<dyn Statistics>> {
        let tempo = TimeScales::of(observed);
        let scales = Scales { tempo, cycle: tempo.cycle(observed) };
        let (mut examples, starts) = sample_examples(observed, observed.origin, &scales);
        let halvings = if observed.origin == Origin::LastState { self.recency.0.min(MAX_HALVINGS) } else { 0.0 };
        let mut weights: Vec<f64> =
            examples.iter().map(|example| (halvings * (example.progress - 1.0)).exp2()).collect();
        if let Some(prior) = &observed.prior {
            let mean_weight = if weights.is_empty() { 1.0 } else { weights.iter().sum::<f64>() / weights.len() as f64 };
            // The prior is measured in this input's slots, but need not share its cycle.
            let scales = Scales { cycle: None, ..scales };
            let (mut lent, mut changes) = (sample_examples(prior, observed.origin, &scales).0, 0.0);
            Seed(0).stream().shuffle(&mut lent);
            let lent = lent.into_iter().take_while(|example| {
                changes += f64::from(example.outcome.is_some());
                changes <= self.prior_weight.0
            });
            examples.extend(lent.map(|example| Example { owner: None, ..example }));
            weights.resize(examples.len(), mean_weight);
        }
        let outcomes: Vec<Option<Outcome>> = examples.iter().map(|example| example.outcome).collect();
        let features = examples.iter().map(|example| example.features).collect();
        let owners = examples.iter().map(|example| example.owner).collect();
        let training = Training { features, labels: labels(&outcomes), weights, owners };
        Ok(Box::new(Learned {
            forest: Forest::grow(&training, &self.growth(examples.len(), &scales)),
            has_changes: outcomes.iter().any(Option::is_some),
            outcomes,
            scales,
            starts,
            back_off: BackOff { own: self.own_weight.0, parent: self.back_off.0 },
            shared_waits: self.shared_waits.0,
            frequencies: Frequency::per_workload().extract(observed)?,
        }))
    }
}

impl Contextual {
    /// A long input has long episodes of examples that are all alike, so its leaves must be larger to span several.
    fn growth(&self, examples: usize, scales: &Scales) -> Growth {
        let (count, coarseness) = (examples.max(1) as f64, self.coarseness.0);
        let cues = self.cues.iter().filter(|cue| **cue != Cue::Cycle || scales.cycle.is_some());
        let penalised = |&cue: &Cue| {
            cue.features().map(move |feature| (feature, if cue == Cue::Habits { HABIT_PENALTY } else { 0.0 }))
        };
        Growth {
            trees: (TREE_BUDGET / examples.max(1)).clamp(12, 64),
            min_leaf: (coarseness * 0.15 * count.powf(0.46)).round().max(1.0) as usize,
            min_gain: coarseness * (count / 100.0).ln().max(1.0),
            tries: SPLIT_TRIES,
            features: cues.flat_map(penalised).collect(),
        }
    }
}

fn sample_examples(source: &Observations, origin: Origin, scales: &Scales) -> (Vec<Example>, StartMemories) {
    let (mut examples, mut seen, mut stream) = (Vec::new(), 0, Seed(0).stream());
    let starts = replay(source, scales, origin, &mut |example| {
        seen += 1;
        if examples.len() < MAX_EXAMPLES {
            examples.push(example);
        } else if let Some(replaced) = examples.get_mut(stream.below(seen)) {
            *replaced = example;
        }
    });
    (examples, starts)
}

/// What happened, how large it was, and in which sixth of the waits.
fn labels(outcomes: &[Option<Outcome>]) -> Vec<Labels> {
    let mut waits: Vec<i64> = outcomes.iter().flatten().map(|outcome| outcome.wait).collect();
    waits.sort_unstable();
    let label = |outcome: &Outcome| {
        let what = match outcome.shift.turn {
            Turn::None if outcome.shift.is_scaling_only() => 1 + usize::from(outcome.shift.replicas < 0),
            Turn::None => 3 + usize::from(outcome.shift.requests.iter().sum::<f32>() < 0.0),
            Turn::Create => 5,
            Turn::Delete => 6,
            Turn::Rollout => 7,
        };
        let size = (outcome.shift.replicas.unsigned_abs().next_power_of_two().ilog2() as usize)
            .min(ANSWER_CLASSES[1].len() - 1);
        let sixth = 6 * waits.partition_point(|&wait| wait < outcome.wait) / waits.len();
        [what, ANSWER_CLASSES[1].start + size, ANSWER_CLASSES[2].start + sixth].map(|class| class as u8)
    };
    outcomes.iter().map(|outcome| outcome.as_ref().map_or([0, NO_ANSWER, NO_ANSWER], label)).collect()
}

impl Statistics for Learned {
    fn weight(&self, scope: &Scope, transition: &Transition<'_>) -> f64 {
        let steps = transition.edits.iter().filter(|edit| scope.fields[edit.field].role == Role::Replicas);
        self.frequencies.weight(scope, transition)
            / steps.map(|edit| (edit.to - edit.from).abs()).max().unwrap_or(1) as f64
    }

    fn mean_wait(&self, scope: &Scope, transition: &Transition<'_>) -> f64 {
        self.frequencies.mean_wait(scope, transition)
    }

    fn context<'a>(&'a self, graph: &'a ScopeGraph, start: &WalkStart) -> Option<Box<dyn Context + 'a>> {
        Some(Box::new(ScopeWalk::new(self, graph, self.starts[graph.scope().index][start.trace].clone(), *start)))
    }
}
