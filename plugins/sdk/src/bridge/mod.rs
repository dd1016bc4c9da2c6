//! One file a trait. Each has both halves: the object that serves a plugin, and the stand-in that calls the object.

mod actions;
mod contractor;
mod loaded;
mod metric;
mod ordering;
mod placement;
mod stats;
mod walker;

use std::any::Any;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use skx_core::{
    ActionSet, Contractor, Error, Metric, Mistake, OrderingHeuristic, Placement, PluginKind, PluginTrait, Result,
    StatsExtractor, Walker, build_plugin, plugins,
};

use self::loaded::Loaded;
use crate::abi::{Answer, Object, Table};

/// The kinds of plugin that a library can offer.
pub const LIBRARY_KINDS: &[PluginKind] = &[
    PluginKind::Stats,
    PluginKind::Actions,
    PluginKind::Ordering,
    PluginKind::Contract,
    PluginKind::Walker,
    PluginKind::Metric,
    PluginKind::Placement,
];

/// A plugin's options as JSON, with the defaults filled in, or what is wrong with them.
type Built = Result<String, Vec<Mistake>>;

/// The object that a library exports: it lists and builds the plugins of its registry.
pub fn root_table() -> Table {
    let root = Object::shared(|call| match call.method {
        "describe" => Answer::of(&plugins()),
        "build" => {
            let (kind, options): (PluginKind, String) = call.arguments()?;
            let options = serde_json::from_str(&options).map_err(|error| Error::input("options", error))?;
            match kind {
                PluginKind::Stats => build(&options, stats::serve),
                PluginKind::Actions => build(&options, actions::serve),
                PluginKind::Ordering => build(&options, ordering::serve),
                PluginKind::Contract => build(&options, contractor::serve),
                PluginKind::Walker => build(&options, walker::serve),
                PluginKind::Metric => build(&options, metric::serve),
                PluginKind::Placement => build(&options, placement::serve),
                _ => Err(call.unknown()),
            }
        }
        _ => Err(call.unknown()),
    });
    root.into_table()
}

fn build<T: PluginTrait + ?Sized>(options: &Value, serve: fn(Box<T>) -> Object<'static>) -> Result<Answer<'static>>
where
    Box<T>: DeserializeOwned,
{
    match build_plugin::<T>(options) {
        Ok(plugin) => Answer::lasting(&Built::Ok(json!(plugin).to_string()), serve(plugin)),
        Err(mistakes) => Answer::of(&Built::Err(mistakes)),
    }
}

/// Has a library build a plugin, and gives its stand-in as a `Box<dyn Trait>` of its kind.
pub(crate) fn stand_in(
    root: &Object<'_>,
    kind: PluginKind,
    name: &'static str,
    options: &Value,
) -> Result<Box<dyn Any>, Vec<Mistake>> {
    let failed = |error: Error| vec![Mistake::at(&[], Error::plugin(name, error))];
    let answer = root.call("build", &(kind, options.to_string()), &[], &[]).map_err(failed)?;
    let resolved = answer.value::<Built>().map_err(failed)??;
    let mut options: Map<_, _> =
        serde_json::from_str(&resolved).map_err(|error| failed(Error::input("options", error)))?;
    options.remove("type");
    let object = answer.into_lasting().and_then(|object| object.of_plugin(name).into_shared()).map_err(failed)?;
    let loaded = Box::new(Loaded { name, options, object });
    Ok(match kind {
        PluginKind::Stats => Box::new(loaded as Box<dyn StatsExtractor>),
        PluginKind::Actions => Box::new(loaded as Box<dyn ActionSet>),
        PluginKind::Ordering => Box::new(loaded as Box<dyn OrderingHeuristic>),
        PluginKind::Contract => Box::new(loaded as Box<dyn Contractor>),
        PluginKind::Walker => Box::new(loaded as Box<dyn Walker>),
        PluginKind::Metric => Box::new(loaded as Box<dyn Metric>),
        PluginKind::Placement => Box::new(loaded as Box<dyn Placement>),
        _ => return Err(failed(Error::Plugin(format!("a {} plugin cannot come from a library", kind.key())))),
    })
}
