//! Holds a plugin, with its default options, to the laws of its trait. Built-in plugins pass the same suite.
//!
//! The pipeline checks most laws as it runs. The suite runs it on awkward inputs, with plain stages around the plugin,
//! and does everything twice to see that the seed fixes the result.

mod cases;
mod forecaster;
mod law;
mod placement;
mod plain;
mod plain_load;

use std::collections::HashSet;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use skx_core::{
    ActionList, BuildOptions, Chain, Change, Comparison, Config, Error, Forecaster, Length, Metric, Model, Origin,
    PhasePlan, Placement, PluginInfo, PluginKind, PluginTrait, Resampler, Result, Scoping, Seconds, Seed, Silent,
    Trace, WorkGraph, build_plugin, contract, plugins, score_all,
};

use self::law::law;
use self::plain::Plain;
use self::plain_load::PlainLoad;
use crate::bridge::LIBRARY_KINDS;
use crate::panics::without_panic;

/// Checks every plugin in the registry that a library could offer.
pub fn check_all() -> Result<()> {
    plugins().into_iter().filter(|plugin| LIBRARY_KINDS.contains(&plugin.kind)).try_for_each(check)
}

/// Checks one plugin of the registry. The error names it, the law that it broke, and the case.
pub fn check(plugin: &PluginInfo) -> Result<()> {
    let in_case = |case: &str, check: &dyn Fn() -> Result<()>| {
        without_panic(check).map_err(|error| {
            let cause = if let Error::Fault { cause, .. } = error { cause } else { error.to_string() };
            Error::plugin(&plugin.name, format!("{cause} (on {case})"))
        })
    };
    if plugin.kind == PluginKind::Placement {
        let check = |sizes| placement::check(&*build::<dyn Placement>(plugin)?, sizes);
        return placement::CLUSTERS.into_iter().try_for_each(|(case, sizes)| in_case(case, &|| check(sizes)));
    }
    if plugin.kind == PluginKind::Forecaster {
        let check = |runs: &[Vec<f64>]| forecaster::check(&*build::<dyn Forecaster>(plugin)?, runs);
        return forecaster::histories().iter().try_for_each(|(case, runs)| in_case(case, &|| check(runs)));
    }
    if matches!(plugin.kind, PluginKind::Ordering | PluginKind::Contract) {
        return cases::chains()
            .iter()
            .try_for_each(|(case, chain)| in_case(case, &|| check_contraction(plugin, chain)));
    }
    for (case, traces) in cases::inputs()? {
        if plugin.kind == PluginKind::Resampler {
            in_case(case, &|| check_resampler(&*build::<dyn Resampler>(plugin)?, &traces[0]))?;
            continue;
        }
        for (scope, origin) in [(Scoping::Cluster, Origin::FirstState), (Scoping::Workload, Origin::LastState)] {
            in_case(case, &|| check_generator(plugin, &traces, scope, origin))?;
        }
    }
    Ok(())
}

fn build<T: PluginTrait + ?Sized>(plugin: &PluginInfo) -> Result<Box<T>>
where
    Box<T>: DeserializeOwned,
{
    let refused = |mistakes| Error::Plugin(format!("it refuses its default options: {mistakes:?}"));
    build_plugin(&plugin.name.as_str().into()).map_err(refused)
}

/// A configuration with the plugin in its place, if it has one there, and plain stages in the others.
fn config_with(plugin: &PluginInfo) -> Result<Config> {
    let plain = || Box::new(Plain {});
    let mut config = Config {
        // An autoscaler needs followers, and the chain's stages need none.
        load: Box::new(PlainLoad { has_followers: plugin.kind == PluginKind::Autoscaler }),
        autoscaler: plain(),
        arrivals: plain(),
        scope: Scoping::Cluster,
        max_edges: Config::MAX_EDGES,
        stats: plain(),
        actions: plain(),
        phases: vec![PhasePlan::new(plain(), plain())],
        walker: plain(),
    };
    config.phases[0].expand.depth = 2;
    config.phases[0].contract.fraction = Some(0.3);
    match plugin.kind {
        PluginKind::Load => config.load = build(plugin)?,
        PluginKind::Autoscaler => config.autoscaler = build(plugin)?,
        PluginKind::Arrivals => config.arrivals = build(plugin)?,
        PluginKind::Stats => config.stats = build(plugin)?,
        PluginKind::Actions => config.actions = build(plugin)?,
        PluginKind::Ordering => config.phases[0].ordering = build(plugin)?,
        PluginKind::Contract => config.phases[0].contract.contractor = build(plugin)?,
        PluginKind::Walker => config.walker = build(plugin)?,
        PluginKind::Metric => {}
        other => return Err(Error::Plugin(format!("there is no suite for a {} plugin", other.key()))),
    }
    Ok(config)
}

fn check_contraction(plugin: &PluginInfo, chain: &Chain) -> Result<()> {
    let config = config_with(plugin)?;
    let plan = &config.phases[0];
    let graph = WorkGraph::new(chain);
    let mut queue = plan.ordering.start(chain, &graph, Seed(1))?;
    let mut order: Vec<_> = std::iter::from_fn(|| queue.pop(&graph)).take(chain.len() + 1).collect();
    order.sort_unstable();
    law(order.into_iter().eq(chain.nodes()), "`pop` must give each state once, and then `None`")?;
    // A pool of its own, since the caller's may have no thread to spare.
    let two_threads = rayon::ThreadPoolBuilder::new().num_threads(2).build();
    let two_threads = two_threads.map_err(|error| Error::input("starting two threads", error))?;
    for removals in [chain.len() / 2, chain.len()] {
        let run = || without_panic(|| contract(chain, plan, removals, config.max_edges, Seed(1), &Silent));
        // On two threads at once, which shows state that calls share.
        let mut results = two_threads.broadcast(|_| run()).into_iter().collect::<Result<Vec<_>>>()?;
        let (second, first) = (results.remove(1), results.remove(0));
        law(
            first.survivors == second.survivors && first.chain == second.chain,
            "the same chain and seed gave two results",
        )?;
    }
    Ok(())
}

fn check_generator(plugin: &PluginInfo, traces: &[Trace], scope: Scoping, origin: Origin) -> Result<()> {
    let generate = || {
        let mut config = config_with(plugin)?;
        config.scope = scope;
        let (config, mut options) = (Arc::new(config), BuildOptions::new(origin, Seed(1)));
        options.keep_phases = true;
        let model = Model::build(traces.to_vec(), config.clone(), options)?;
        let lengths = [Length::Duration(Seconds(20_000)), Length::Duration(Seconds(2000)), Length::Events(5)];
        let samples =
            lengths.into_iter().enumerate().map(|(index, length)| Trace::collect(&model.sample(index, length)?));
        Ok((samples.collect::<Result<Vec<_>>>()?, model, config))
    };
    let ((samples, model, config), (again, ..)) = (generate()?, generate()?);
    law(
        samples.iter().map(Trace::changes).eq(again.iter().map(Trace::changes)),
        "the same input and seed gave two results",
    )?;
    match plugin.kind {
        PluginKind::Actions => check_actions(&config, &model),
        PluginKind::Metric => check_metric(plugin, &traces[0], &samples[..2], &model),
        PluginKind::Walker => {
            let can_move = model.graphs().iter().any(|graph| graph.chain().has_exit(graph.chain().starts()[0]));
            law(!can_move || samples[0].events().next().is_some(), "it took no step, though a scope could move")
        }
        _ => Ok(()),
    }
}

fn check_resampler(resampler: &dyn Resampler, prefix: &Trace) -> Result<()> {
    let objects = |trace: &Trace, time: i64| {
        let whole = |change: Change| Some(trace.catalog().render(change.object, &change.to?).to_string());
        trace.live_at(time).into_iter().filter_map(whole).collect::<HashSet<_>>()
    };
    let prior = if resampler.needs_prior() { std::slice::from_ref(prefix) } else { &[] };
    let make = || resampler.continuation_given(prefix, prior, 2000, Seed(1));
    let [sample, again] = [make()?, make()?];
    law(
        (sample.start(), sample.duration()) == (prefix.end(), 2000),
        "it must start at the prefix's end, and last as long as asked",
    )?;
    law(objects(&sample, prefix.end()) == objects(prefix, prefix.end()), "it must start in the prefix's last state")?;
    law(sample.changes() == again.changes(), "the same prefix and seed gave two results")
}

fn check_actions(config: &Config, model: &Model) -> Result<()> {
    let (actions, mut state) = (config.actions.prepare(model.observed())?, Vec::new());
    for (graph, node) in model.graphs().iter().flat_map(|graph| graph.chain().nodes().map(move |node| (graph, node))) {
        graph.read_state(node, &mut state);
        let mut lists = [ActionList::default(), ActionList::default()];
        lists.iter_mut().for_each(|list| actions.list(graph.scope(), &state, list));
        law(lists[0].iter().eq(lists[1].iter()), "one state got two different lists of actions")?;
        law(lists[0].iter().collect::<HashSet<_>>().len() == lists[0].iter().len(), "it listed an action twice")?;
    }
    Ok(())
}

fn check_metric(plugin: &PluginInfo, real: &Trace, samples: &[Trace], model: &Model) -> Result<()> {
    let metric = [build::<dyn Metric>(plugin)?];
    law(metric[0].needs_nodes() == metric[0].needs_nodes(), "`needs_nodes` gave two answers")?;
    let mut whole = Comparison::new(real, samples);
    (whole.prefix, whole.graphs) = (Some(real), model.graphs());
    let scores = score_all(&metric, &whole)?;
    law(!scores.is_empty(), "it gave no score")?;
    law(scores == score_all(&metric, &whole)?, "the same comparison gave two results")?;
    let moment = real.window(real.start(), real.start())?;
    for bare in [Comparison::new(real, &samples[..1]), Comparison::new(&moment, std::slice::from_ref(&moment))] {
        let names = score_all(&metric, &bare)?.into_iter().map(|score| score.name);
        law(
            names.eq(scores.iter().map(|score| score.name.clone())),
            "the names of its scores depend on the comparison",
        )?;
    }
    Ok(())
}
