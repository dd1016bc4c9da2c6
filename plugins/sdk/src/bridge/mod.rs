//! One file a trait. Each has both halves: the object that serves a plugin, and the stand-in that calls the object.

mod actions;
mod arrival_model;
mod autoscaler;
mod contractor;
mod forecaster;
mod host;
mod load_model;
mod loaded;
mod metric;
mod ordering;
mod placement;
mod resampler;
mod stats;
mod walker;

use std::any::Any;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use skx_core::{
    ActionSet, ArrivalModel, Autoscaler, Contractor, Error, Forecaster, LoadModel, Metric, Mistake, OrderingHeuristic,
    Placement, PluginInfo, PluginKind, PluginTrait, Resampler, Result, StatsExtractor, Walker, add_plugin,
    build_plugin, plugins,
};

use self::loaded::Loaded;
use crate::abi::{Answer, Object, Shared, Table};

/// The kinds of plugin that a library can offer.
pub const LIBRARY_KINDS: &[PluginKind] = &[
    PluginKind::Load,
    PluginKind::Forecaster,
    PluginKind::Autoscaler,
    PluginKind::Arrivals,
    PluginKind::Stats,
    PluginKind::Actions,
    PluginKind::Ordering,
    PluginKind::Contract,
    PluginKind::Walker,
    PluginKind::Metric,
    PluginKind::Placement,
    PluginKind::Resampler,
];

/// A plugin's options as JSON, with the defaults filled in, or what is wrong with them.
type Built = Result<String, Vec<Mistake>>;

/// The object that a library exports: it lists and builds the plugins of its registry.
pub fn root_table() -> Table {
    root().into_table()
}

/// skx has the same object, and a library reaches the built-in plugins through it.
pub(crate) fn root() -> Object<'static> {
    Object::shared(|call| match call.method {
        "describe" => Answer::of(&plugins().into_iter().filter(|plugin| plugin.library.is_none()).collect::<Vec<_>>()),
        // What is lent ends with the call, so the library asks it for an object that lasts.
        "connect" => Answer::of(&connect(call.lent(0)?.make("lasting", &())?)?),
        "lasting" => Answer::lasting(&(), root()),
        "build" => {
            let (kind, options): (PluginKind, String) = call.arguments()?;
            let options = serde_json::from_str(&options).map_err(|error| Error::input("options", error))?;
            match kind {
                PluginKind::Load => build(&options, load_model::serve),
                PluginKind::Forecaster => build(&options, forecaster::serve),
                PluginKind::Autoscaler => build(&options, autoscaler::serve),
                PluginKind::Arrivals => build(&options, arrival_model::serve),
                PluginKind::Stats => build(&options, stats::serve),
                PluginKind::Actions => build(&options, actions::serve),
                PluginKind::Ordering => build(&options, ordering::serve),
                PluginKind::Contract => build(&options, contractor::serve),
                PluginKind::Walker => build(&options, walker::serve),
                PluginKind::Metric => build(&options, metric::serve),
                PluginKind::Placement => build(&options, placement::serve),
                PluginKind::Resampler => build(&options, resampler::serve),
                _ => Err(call.unknown()),
            }
        }
        _ => host::answer(call),
    })
}

/// In a library, adds the built-in plugins of `skx` to the registry, so that `build_plugin` finds them.
fn connect(skx: Shared<'static>) -> Result<()> {
    let skx = &*Box::leak(Box::new(skx));
    host::connect(skx);
    let built_in: Vec<PluginInfo> = skx.ask("describe", &(), &[], &[])?;
    for mut plugin in built_in.into_iter().filter(|plugin| LIBRARY_KINDS.contains(&plugin.kind)) {
        let (kind, name) = (plugin.kind, &*plugin.name.clone().leak());
        plugin.library = Some("skx".into());
        // If the library has one of this name too, skx says so when it registers the library's.
        _ = add_plugin(plugin, Box::new(move |options| stand_in(skx, kind, name, options)));
    }
    Ok(())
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
        PluginKind::Load => Box::new(loaded as Box<dyn LoadModel>),
        PluginKind::Forecaster => Box::new(loaded as Box<dyn Forecaster>),
        PluginKind::Autoscaler => Box::new(loaded as Box<dyn Autoscaler>),
        PluginKind::Arrivals => Box::new(loaded as Box<dyn ArrivalModel>),
        PluginKind::Stats => Box::new(loaded as Box<dyn StatsExtractor>),
        PluginKind::Actions => Box::new(loaded as Box<dyn ActionSet>),
        PluginKind::Ordering => Box::new(loaded as Box<dyn OrderingHeuristic>),
        PluginKind::Contract => Box::new(loaded as Box<dyn Contractor>),
        PluginKind::Walker => Box::new(loaded as Box<dyn Walker>),
        PluginKind::Metric => Box::new(loaded as Box<dyn Metric>),
        PluginKind::Placement => Box::new(loaded as Box<dyn Placement>),
        PluginKind::Resampler => Box::new(loaded as Box<dyn Resampler>),
        _ => return Err(failed(Error::Plugin(format!("a {} plugin cannot come from a library", kind.key())))),
    })
}
