use serde::{Deserialize, Serialize};

use crate::cluster::NodeSpec;
use crate::error::{Error, Result, catching};
use crate::graph::ScopeGraph;
use crate::trace::Trace;

/// Measures synthetic traces against a real one, or the generator that made them.
///
/// # Laws
/// - The same names come in the same order for any comparison.
/// - A number is finite. What cannot be measured is [`ScoreValue::Undefined`], with the reason.
#[typetag::serde(tag = "type")]
pub trait Metric: Send + Sync {
    /// One or more named scores.
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score>;

    /// Whether it can score only with [`Comparison::nodes`]. An experiment that lists no metrics takes all of them, but
    /// leaves out these when none of its data sets names a cluster.
    fn needs_nodes(&self) -> bool {
        false
    }

    /// Which values of one of its scores are good. Reports then say "better" and "worse" where they would otherwise
    /// say "lower" and "higher". `None` is for a score that only describes.
    fn goal(&self, _score: &str) -> Option<Goal> {
        None
    }
}

/// Which values of a score are good.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The lower, the better.
    Lower,
    /// The higher, the better.
    Higher,
    /// The nearer to this, the better.
    Near(f64),
}

impl Goal {
    /// A number that is lower for a better `value`.
    pub fn loss(self, value: f64) -> f64 {
        match self {
            Self::Lower => value,
            Self::Higher => -value,
            Self::Near(target) => (value - target).abs(),
        }
    }
}

/// The scores of each metric in turn. A number that is not finite, or a name that comes twice, is an error.
pub fn score_all(metrics: &[Box<dyn Metric>], comparison: &Comparison<'_>) -> Result<Vec<Score>> {
    let mut scores = Vec::<Score>::new();
    for metric in metrics {
        for score in catching(|| Ok(metric.score(comparison)))? {
            let fault =
                |cause: &str| Err(Error::plugin(metric.typetag_name(), format!("its score `{}` {cause}", score.name)));
            if matches!(score.value, ScoreValue::Number(number) | ScoreValue::Never(number) if !number.is_finite()) {
                return fault("is not a finite number");
            } else if scores.iter().any(|earlier| earlier.name == score.name) {
                return fault("has the name of another");
            }
            scores.push(score);
        }
    }
    Ok(scores)
}

/// What a [`Metric`] compares. Each trace's times count from its own start.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    /// The real trace, or its tail.
    pub real: &'a Trace,
    /// The synthetic traces: at least one, and none shorter than the real one.
    pub samples: &'a [Trace],
    /// What the generator was given, if that was not `real` itself.
    pub prefix: Option<&'a Trace>,
    /// Other recordings that the generator was given whole.
    pub prior: &'a [Trace],
    /// The generator's graphs, or none if it has none or is not at hand.
    pub graphs: &'a [ScopeGraph],
    /// The cluster that the data set names, or no nodes if it names none.
    pub nodes: &'a [NodeSpec],
}

impl<'a> Comparison<'a> {
    /// Compares `samples` with `real`, and knows no more about where they came from.
    pub fn new(real: &'a Trace, samples: &'a [Trace]) -> Self {
        Self { real, samples, prefix: None, prior: &[], graphs: &[], nodes: &[] }
    }
}

/// One result of a [`Metric`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The name in tables.
    pub name: String,
    /// The result.
    pub value: ScoreValue,
}

/// A number, or the reason why there is none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScoreValue {
    /// A finite number.
    Number(f64),
    /// The time of something that did not happen within this many seconds.
    Never(f64),
    /// It cannot be measured, for this reason.
    Undefined(String),
}

impl ScoreValue {
    /// The number that counts in a mean. "Never" counts as the time that was watched.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) | Self::Never(number) => Some(*number),
            Self::Undefined(_) => None,
        }
    }
}

impl Score {
    /// A score from a number, or from the reason why there is none.
    pub fn new(name: impl Into<String>, value: Result<f64, String>) -> Self {
        Self { name: name.into(), value: value.map_or_else(ScoreValue::Undefined, ScoreValue::Number) }
    }
}
