//! What a model and its samples are asked for.

use crate::model::Origin;
use crate::progress::{Progress, Silent};
use crate::random::Seed;
use crate::scenario::Scenario;
use crate::settings::Seconds;
use crate::trace::Trace;

/// How long a synthetic trace is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// As long as the input trace that it starts from.
    AsInput,
    /// Exactly this long.
    Duration(Seconds),
    /// This many change events, or fewer if nothing can move or ten years have passed.
    Events(u64),
}

/// How to build a [`Model`], beyond its configuration.
#[derive(Clone, Copy)]
pub struct BuildOptions<'a> {
    /// Where walks will begin. Those states are never removed.
    pub origin: Origin,
    /// Samples get the weekday and hour of this date, in Unix seconds. If it is after the input, they set out from the
    /// last state, whatever `origin` is. They keep the input's clock, and [`Shifted`](crate::Shifted) moves them.
    pub date: Option<i64>,
    /// How long samples will be. Contraction is told how many steps that makes.
    pub length: Length,
    /// The root of every random stream.
    pub seed: Seed,
    /// Whether to keep each phase's chains, for metrics and pictures.
    pub keep_phases: bool,
    /// Other traces that statistics may learn from: more runs of the same workloads, or any others.
    pub prior: &'a [Trace],
    /// How many workloads the output has for each one of the input.
    pub scale: f64,
    /// What is to differ from the recording.
    pub scenario: Option<&'a Scenario>,
    /// Hears about each scope that is done.
    pub progress: &'a dyn Progress,
}

impl BuildOptions<'_> {
    /// Builds quietly, and keeps only what walks need.
    pub fn new(origin: Origin, seed: Seed) -> Self {
        let (date, scenario, length) = (None, None, Length::AsInput);
        Self { origin, date, length, seed, keep_phases: false, prior: &[], scale: 1.0, scenario, progress: &Silent }
    }
}
