//! What `generate` says that it found in the input.

use std::collections::BTreeMap;

use serde::Serialize;
use skx_core::{Load, Model, ObjectId, Phase, Result};
use skx_report::wrapped;

use crate::commands::backtest::describe_backtest;
use crate::terminal::counted;

/// The text has a line for this many loads, and names this many workloads in each. The JSON has all.
const MAX_LOADS: usize = 5;
const MAX_NAMED: usize = 3;

/// Some workloads whose replicas come about in one way.
#[derive(Serialize)]
pub struct Driven {
    /// `None` for those that follow no load.
    load: Option<String>,
    /// `None` if they stay still, or the chain alone scales them.
    autoscaler: Option<String>,
    workloads: Vec<String>,
}

/// Load by load, and then the workloads that follow none.
pub fn drivers(model: &Model) -> Result<Vec<Driven>> {
    let catalog = &model.observed().catalog;
    let mut load_of = vec![usize::MAX; catalog.objects().len()];
    for (place, load) in model.loads().iter().enumerate() {
        load.followers.iter().for_each(|follower| load_of[follower.index()] = place);
    }
    let mut groups = BTreeMap::<_, Vec<ObjectId>>::new();
    for (workload, _) in catalog.workloads() {
        groups.entry((load_of[workload.index()], model.autoscaler_of(workload)?)).or_default().push(workload);
    }
    let driven = |((load, autoscaler), workloads): ((usize, _), Vec<ObjectId>)| Driven {
        load: model.loads().get(load).map(describe),
        autoscaler,
        workloads: workloads.iter().map(|workload| catalog.key(*workload).namespaced_name()).collect(),
    };
    Ok(groups.into_iter().map(driven).collect())
}

fn describe(load: &Load) -> String {
    match load.probability {
        1.0.. => load.description.clone(),
        share => {
            format!("{}, which may be chance and so drives {:.0}% of the samples", load.description, 100.0 * share)
        }
    }
}

impl Driven {
    fn line(&self) -> String {
        let more = if self.workloads.len() > MAX_NAMED { ", ..." } else { "" };
        let names = self.workloads[..self.workloads.len().min(MAX_NAMED)].join(", ");
        let how = match (&self.load, &self.autoscaler) {
            (Some(load), Some(autoscaler)) => format!("{load}, scaled by {autoscaler}"),
            (Some(load), None) => format!("{load}, and no scaling"),
            (None, Some(autoscaler)) => format!("no shared load, scaled by {autoscaler}"),
            (None, None) => "no shared load, so the Markov chain walks the replicas".to_owned(),
        };
        wrapped("", &format!("{} ({names}{more}): {how}.", counted(self.workloads.len(), "workload")))
    }
}

pub fn text(model: &Model, drivers: &[Driven]) -> Result<String> {
    let (followers, others) = drivers.split_at(drivers.partition_point(|own| own.load.is_some()));
    let (shown, more) = followers.split_at(followers.len().min(MAX_LOADS));
    let mut text: String = shown.iter().map(Driven::line).collect();
    if !more.is_empty() {
        let count = more.iter().map(|own| own.workloads.len()).sum();
        text += &format!("{}: other loads, which --json lists.\n", counted(count, "more workload"));
    }
    text.extend(model.backtest()?.map(|backtest| wrapped("", &describe_backtest(&backtest))));
    text.extend(others.iter().map(Driven::line));
    // A walk with a memory of its own asks the graph only which states there are.
    if model.walks_by_edges()? {
        text.extend(
            (0..model.graphs().first().map_or(0, |graph| graph.phases().len())).map(|index| phase(model, index)),
        );
    }
    Ok(text)
}

fn phase(model: &Model, index: usize) -> String {
    let graphs = model.graphs();
    let sum = |figure: fn(&Phase) -> f64| graphs.iter().map(|graph| figure(&graph.phases()[index])).sum::<f64>();
    format!(
        "Phase {}: {} expanded to {} states and contracted to {}; {} edges added, {:.1}% of the mass moved.\n",
        index + 1,
        counted(graphs.len(), "graph"),
        sum(|phase| phase.expansion.states as f64),
        sum(|phase| phase.contraction.states as f64),
        sum(|phase| phase.contraction.edges_added as f64),
        100.0 * sum(|phase| phase.contraction.mass_moved) / graphs.len() as f64,
    )
}
