//! The plugin traits. The laws in their doc comments are what the pipeline relies on.

mod actions;
mod arrival_model;
mod autoscaler;
mod clock;
mod contractor;
mod forecaster;
mod load_model;
mod metric;
mod ordering;
mod placement;
mod resampler;
mod source;
mod stats;
mod study;
mod walk_start;
mod walker;

pub use self::actions::{ActionSet, Actions};
pub use self::arrival_model::{ArrivalModel, Arrivals};
pub use self::autoscaler::{Autoscaler, Controller, ControllerSeeds, Controllers, Decision, Reading, ScaledWorkload};
pub use self::clock::{Clock, SteadyClock};
pub use self::contractor::{Contraction, Contractor, Fill};
pub use self::forecaster::{Forecaster, LoadHistory};
pub use self::load_model::{Backtest, DemandRecord, Demands, Load, LoadModel, Loads, Measurement};
pub use self::metric::{Comparison, Goal, Metric, Score, ScoreValue, score_all};
pub use self::ordering::{FixedOrder, OrderingHeuristic, RemovalQueue};
pub use self::placement::{Placement, PlacementTask, Placer, place_checked};
pub use self::resampler::Resampler;
pub use self::source::{Recordings, Source, SourceRequest};
pub use self::stats::{Context, Move, Statistics, StatsExtractor, Transition};
pub use self::study::{Study, StudyData, StudySetup};
pub use self::walk_start::WalkStart;
pub use self::walker::{Step, Walk, Walker, Walks};
use crate::registry::{PluginKind, PluginTrait};

macro_rules! plugin_kinds {
    ($($plugin_trait:ident => $kind:ident),*) => {
        $(impl PluginTrait for dyn $plugin_trait {
            const KIND: PluginKind = PluginKind::$kind;
        })*
    };
}

plugin_kinds!(
    LoadModel => Load, Forecaster => Forecaster, Autoscaler => Autoscaler, ArrivalModel => Arrivals,
    StatsExtractor => Stats, ActionSet => Actions, OrderingHeuristic => Ordering, Contractor => Contract,
    Walker => Walker, Resampler => Resampler, Metric => Metric, Source => Source, Placement => Placement,
    Study => Study
);
