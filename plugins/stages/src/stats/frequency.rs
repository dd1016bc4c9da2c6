use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{ActionType, NonNegative, Observations, Result, Scope, Statistics, StatsExtractor, Stream, Transition};

use super::waits::Waits;

/// Weights an edge by how often the input has its type of action, such as "replicas up".
///
/// A type's count is its occurrences plus `prior`. An edge weighs its type's count, once if the action set proposes
/// it and once more for each time that the input took it. An edge of several types takes the mean of their counts.
///
/// A scope's mean wait is the input's duration over its events. A wait is one of the scope's n recorded waits, scaled
/// to the edge's mean, or with probability 2 / (n + 2) exponential. An input with no change gives traces with none.
///
/// Reference: the sk-gen report, section 3.2. The prior and the waits are additions.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Frequency {
    /// Added to the count of every action type, so that one that was never seen stays possible.
    prior: NonNegative,
    /// Gives each workload its own counts and each scope its own rate. The pooled shares then weigh as much as `prior`
    /// events of the workload. Without it all workloads are alike, as in the paper.
    per_workload: bool,
    /// How many actions a prior trace is worth. They are added to the pooled counts in that trace's shares.
    prior_weight: NonNegative,
}

impl Default for Frequency {
    fn default() -> Self {
        Self { prior: NonNegative(0.1), per_workload: false, prior_weight: NonNegative(20.0) }
    }
}

impl Frequency {
    pub(super) fn per_workload() -> Self {
        Self { per_workload: true, ..Self::default() }
    }
}

skx_core::register!(StatsExtractor, Frequency);

type Counts = [f64; ActionType::COUNT];

#[typetag::serde(name = "frequency")]
impl StatsExtractor for Frequency {
    fn extract(&self, observed: &Observations) -> Result<Box<dyn Statistics>> {
        let prior = self.prior.0;
        let mut counts: Vec<Vec<Counts>> = observed.scopes.iter().map(count_by_member).collect();
        let sum = |counts: &[Vec<Counts>]| -> Counts {
            std::array::from_fn(|kind| counts.iter().flatten().map(|own| own[kind]).sum())
        };
        let borrowed =
            sum(&observed.prior.iter().flat_map(|other| &other.scopes).map(count_by_member).collect::<Vec<_>>());
        let (own, worth) = (sum(&counts), self.prior_weight.0 / borrowed.iter().sum::<f64>().max(1.0));
        let pooled: Counts = std::array::from_fn(|kind| prior + own[kind] + worth * borrowed[kind]);
        let total = pooled.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        for own in counts.iter_mut().flatten() {
            *own = if self.per_workload {
                std::array::from_fn(|kind| own[kind] + prior * pooled[kind] / total)
            } else {
                pooled
            };
        }
        Ok(Box::new(Frequencies { counts, waits: Waits::learn(observed, prior, !self.per_workload) }))
    }
}

fn count_by_member(scope: &Scope) -> Vec<Counts> {
    let mut counts = vec![Counts::default(); scope.members.len()];
    for step in scope.paths.iter().flat_map(|path| &path.steps) {
        scope.classify(&step.edits).for_each(|(member, action, _)| counts[member][action.index()] += 1.0);
    }
    counts
}

struct Frequencies {
    /// By scope and member.
    counts: Vec<Vec<Counts>>,
    waits: Waits,
}

impl Statistics for Frequencies {
    fn weight(&self, scope: &Scope, transition: &Transition<'_>) -> f64 {
        let counts = scope
            .classify(transition.edits)
            .map(|(member, action, _)| self.counts[scope.index][member][action.index()]);
        let (sum, types) = counts.fold((0.0, 0.0), |(sum, types), count| (sum + count, types + 1.0));
        sum / types * f64::from(transition.times_seen + u32::from(transition.proposed))
    }

    fn mean_wait(&self, scope: &Scope, _transition: &Transition<'_>) -> f64 {
        self.waits.mean(scope)
    }

    fn draw_wait(&self, scope: &Scope, mean: f64, stream: &mut Stream) -> f64 {
        self.waits.draw(scope, mean, stream)
    }
}
