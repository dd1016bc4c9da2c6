//! Plugins that lean on the skx that loads them, and one that no library can offer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    Chain, Error, OrderingHeuristic, Recordings, RemovalQueue, Result, Seed, Source, SourceRequest, WorkGraph,
    build_plugin, stage_numbers,
};

/// A built-in ordering, which also reports how many states it was given.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Counting {
    /// The built-in ordering's name.
    inner: String,
}

impl Default for Counting {
    fn default() -> Self {
        Self { inner: "weighted-dissection".to_owned() }
    }
}

skx_core::register!(OrderingHeuristic, Counting);

#[typetag::serde(name = "counting")]
impl OrderingHeuristic for Counting {
    fn start(&self, chain: &Chain, graph: &WorkGraph, seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        stage_numbers::add("graphs", 1.0);
        stage_numbers::average("states", chain.len() as f64);
        let inner = build_plugin::<dyn OrderingHeuristic>(&self.inner.as_str().into());
        inner.map_err(|mistakes| Error::Plugin(mistakes[0].cause.clone()))?.start(chain, graph, seed)
    }
}

/// A source, which skx must refuse by its name.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Unloadable {}

skx_core::register!(Source, Unloadable);

#[typetag::serde(name = "unloadable")]
impl Source for Unloadable {
    fn load(&self, _request: &SourceRequest) -> Result<Recordings> {
        Ok(Recordings::Missing("nothing".into()))
    }
}
