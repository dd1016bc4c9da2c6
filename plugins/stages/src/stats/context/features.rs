//! The context of a workload at one moment, as the numbers that the forest reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A group of features that can be left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cue {
    Moves,
    Level,
    Habits,
    Cycle,
}

/// One number of a context. Steps and levels are in replicas, times in seconds, and rates in changes a slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    StillFor,
    LastStep,
    StepBeforeLast,
    /// The time between those two steps.
    LastGap,
    /// For how long it has been moving in one direction; negative if that is down.
    RunTime,
    /// How far it has come in that time, as a share of its range.
    RunSize,

    /// The replicas less those that it last held for a slot.
    AboveSettled,
    AboveShortMean,
    AboveMiddleMean,
    AboveLongMean,
    LogRatioToLongMean,
    LogRatioToLifetimeMean,
    /// From 0 at its fewest replicas to 1 at its most.
    PlaceInRange,
    /// -1 if it does not exist.
    Replicas,

    ShortRate,
    MiddleRate,
    LongRate,
    LifetimeRate,
    /// How often it has settled at another level.
    LongSettlingRate,
    LifetimeSettlingRate,
    /// Of rollouts, creations and deletions.
    OtherChangeRate,
    /// The geometric mean of its steps' sizes.
    UsualStep,
    Range,

    /// Its usual replicas at the next point of the cycle, less those that it has.
    BelowProfile,
    /// How its usual replicas change from this point to the next.
    ProfileStep,
    TimeInCycle,
}

/// With room to spare, so that vector instructions take a whole context in equal parts.
pub const FEATURES: usize = (Feature::TimeInCycle as usize + 1).next_multiple_of(4);
pub type Features = [f32; FEATURES];

/// The places of the features from `first` to `last`.
fn places(first: Feature, last: Feature) -> std::ops::RangeInclusive<usize> {
    first as usize..=last as usize
}

impl Cue {
    pub const ALL: [Self; 4] = [Self::Moves, Self::Level, Self::Habits, Self::Cycle];

    pub fn features(self) -> impl Iterator<Item = usize> {
        match self {
            Self::Moves => places(Feature::StillFor, Feature::RunSize),
            Self::Level => places(Feature::AboveSettled, Feature::Replicas),
            Self::Habits => places(Feature::ShortRate, Feature::Range),
            Self::Cycle => places(Feature::BelowProfile, Feature::TimeInCycle),
        }
    }
}
