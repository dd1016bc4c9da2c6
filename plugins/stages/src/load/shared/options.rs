//! The options of the load model `shared`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use skx_core::{Forecaster, build_plugin};

use crate::forecaster::{Analogues, FadingMeans, RandomWalk, Stretches};

/// Finds the workloads that rise and fall together, and draws each such group's load from a mixture of forecasters.
///
/// A group's total replicas stand for its load, or its total demand where utilization shows that. Each member's demand
/// is a linear function of that. A workload with a strong daily or weekly cycle is a load by itself. Under a scenario's
/// measured traffic, each workload that went with the recorded traffic follows that instead. docs/generator.md explains
/// all this.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shared {
    /// One forecaster or a list of them. For a continuation, a backtest inside the input deals the samples among them,
    /// and sets the width of the band. The first draws all new traces. Before the backtest, those of its type have half
    /// of the weight.
    #[serde(deserialize_with = "read_forecasters")]
    #[schemars(with = "Vec<Value>")]
    pub(super) forecasters: Vec<Arc<dyn Forecaster>>,
    /// Whether a load has days, weeks and other periods.
    pub(super) cycles: bool,
    /// Whether prior traces with the same workloads are more runs.
    pub(super) runs: bool,
    /// Whether each sample draws its own shape of the cycles, and whether a load that may be chance drives it.
    pub(super) uncertainty: bool,
}

impl Default for Shared {
    fn default() -> Self {
        let forecasters: Vec<Arc<dyn Forecaster>> = vec![
            Arc::new(Analogues::new(true)),
            Arc::new(Analogues::new(false)),
            Arc::new(FadingMeans {}),
            Arc::new(Stretches {}),
            Arc::new(RandomWalk { trend: true }),
            Arc::new(RandomWalk { trend: false }),
        ];
        Self { forecasters, cycles: true, runs: true, uncertainty: true }
    }
}

/// Through the registry, which also has those of plugin libraries.
fn read_forecasters<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Arc<dyn Forecaster>>, D::Error> {
    let build = |settings: &Value| {
        let built = build_plugin::<dyn Forecaster>(settings).map(Arc::from);
        built.map_err(|mistakes| D::Error::custom(Vec::from_iter(mistakes.into_iter().map(|own| own.cause)).join("; ")))
    };
    match Value::deserialize(input)? {
        Value::Array(list) if list.is_empty() => Err(D::Error::custom("it needs at least one forecaster")),
        Value::Array(list) => list.iter().map(build).collect(),
        one => Ok(vec![build(&one)?]),
    }
}
