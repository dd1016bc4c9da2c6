//! The recorded DeathStarBench traces, their graphs, and the folder that `compare.py` reads.

use std::path::PathBuf;
use std::sync::Arc;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode};
use serde_json::{Value, json};
use skx_core::{BuildOptions, Chain, Config, Model, Origin, Seed, Trace};

/// A trace of this many services, expanded to this depth.
#[derive(Clone, Copy)]
pub struct Case(pub u32, pub u32);

impl Case {
    pub fn name(self) -> String {
        format!("{} services, depth {}", self.0, self.1)
    }

    pub fn trace(self) -> Trace {
        let file =
            if self.0 == 27 { "dsb-scaling.sktrace".to_owned() } else { format!("dsb-{}-services.json", self.0) };
        let data = PathBuf::from(std::env::var_os("SKX_DATA_DIR").expect("SKX_DATA_DIR names the data folder"));
        skx_formats::simkube::read(&data.join("simkube").join(file)).expect("the recorded trace").trace
    }

    /// The paper's configuration with no contraction, and with some keys replaced.
    pub fn config(self, changes: &Value) -> Arc<Config> {
        let mut settings = json!({
            "load": "none", "autoscaler": "auto", "arrivals": "resample",
            "scope": "cluster", "stats": "frequency", "actions": "atomic", "ordering": "nested-dissection", "walker": "markov",
            "expand": { "depth": self.1 }, "contract": { "type": "exact", "fraction": 0 },
        });
        changes.as_object().into_iter().flatten().for_each(|(key, value)| settings[key] = value.clone());
        Arc::new(Config::from_settings(settings).expect("a configuration"))
    }

    pub fn model(self, changes: &Value) -> Model {
        build(self.trace(), self.config(changes))
    }

    pub fn chain(self) -> Chain {
        self.model(&json!({})).graphs()[0].chain().clone()
    }

    pub fn group<'a>(self, criterion: &'a mut Criterion, work: &str) -> BenchmarkGroup<'a, WallTime> {
        let mut group = criterion.benchmark_group(format!("{work}, {}", self.name()));
        group.sampling_mode(SamplingMode::Flat);
        group
    }

    /// Leaves data for `compare.py`.
    pub fn save(self, work: &str, data: &Value) {
        std::fs::write(output(&format!("{work}, {}.json", self.name())), data.to_string()).expect("a writable folder");
    }
}

pub fn build(trace: Trace, config: Arc<Config>) -> Model {
    Model::build(vec![trace], config, BuildOptions::new(Origin::FirstState, Seed(1))).expect("a model")
}

pub fn output(name: &str) -> PathBuf {
    let folder = std::env::var_os("SKX_BENCH_DIR").map_or(PathBuf::from(env!("CARGO_TARGET_TMPDIR")), PathBuf::from);
    folder.join(name)
}
