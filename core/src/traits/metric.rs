use serde::{Deserialize, Serialize};

use crate::pipeline::Model;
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
}

/// What a [`Metric`] compares. Each trace's times count from its own start.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Comparison<'a> {
    /// The real trace, or its tail.
    pub real: &'a Trace,
    /// The synthetic traces: at least one, and none shorter than the real one.
    pub samples: &'a [Trace],
    /// What the generator was given, if that was not `real` itself.
    pub prefix: Option<&'a Trace>,
    /// The generator, when it is at hand.
    pub model: Option<&'a Model>,
}

impl<'a> Comparison<'a> {
    /// Compares `samples` with `real`, and knows no more about where they came from.
    pub fn new(real: &'a Trace, samples: &'a [Trace]) -> Self {
        Self { real, samples, prefix: None, model: None }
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

impl Score {
    /// A score from a number, or from the reason why there is none.
    pub fn new(name: impl Into<String>, value: Result<f64, String>) -> Self {
        Self { name: name.into(), value: value.map_or_else(ScoreValue::Undefined, ScoreValue::Number) }
    }
}
