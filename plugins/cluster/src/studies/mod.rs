//! One file a study.

mod co_tris;
mod mean_usage;
mod packing;
mod usage_shapes;

use serde::Deserialize;
use serde_json::Value;
use skx_core::{Error, Mistake, NodeSpec, Placement, Result, SettingsReader, StudyData, UsageSeries, build_plugin};

use crate::placement::LeastAllocated;

/// A variant's `placement`, or kube-scheduler's default.
fn read_placement(reader: &mut SettingsReader) -> Box<dyn Placement> {
    reader.plugin("placement").unwrap_or(Box::new(LeastAllocated {}))
}

/// The `placement` of settings that have been checked.
fn placement_in(settings: &Value) -> Result<Box<dyn Placement>> {
    build_plugin(&settings["placement"])
        .map_err(|mistakes: Vec<Mistake>| Error::input("`placement`", &mistakes[0].cause))
}

/// Another value of settings that have been checked.
fn value_in<'a, T: Deserialize<'a>>(settings: &'a Value, key: &str) -> Result<T> {
    T::deserialize(&settings[key]).map_err(|error| Error::input(format!("`{key}`"), error))
}

fn nodes_of(data: &StudyData) -> Result<&[NodeSpec]> {
    (!data.nodes.is_empty())
        .then_some(&data.nodes[..])
        .ok_or(Error::Input("this study needs the data set's `nodes`".into()))
}

fn usage_of(data: &StudyData) -> Result<&[UsageSeries]> {
    (!data.usage.is_empty())
        .then_some(&data.usage[..])
        .ok_or(Error::Input("this study needs a `source` of usage".into()))
}
