//! Runs the stages: fit the loads and the autoscaler, build the graph of each scope, and then draw samples.

mod arrivals;
mod autoscaling;
mod candidates;
mod ceilings;
mod censoring;
mod contract;
mod expand;
mod followers;
mod opening;
mod options;
mod passthrough;
mod phases;
mod sample;
mod scaling;
mod stages;
mod timeline;
mod what_if;

use std::sync::Arc;

use rayon::prelude::*;

use self::arrivals::DrawnStreams;
pub use self::contract::{Contracted, contract};
use self::followers::{Followers, WorkloadPlan};
pub use self::options::{BuildOptions, Length};
pub use self::phases::ContractionFaults;
use self::phases::build_graph;
pub use self::sample::Sample;
use self::scaling::Scaling;
use self::stages::Stages;
use self::what_if::WhatIf;
use crate::error::{Error, Result, catching};
use crate::graph::ScopeGraph;
use crate::model::{Observations, Origin, Scope, Scoping};
use crate::random::Seed;
use crate::settings::Config;
use crate::trace::{ObjectId, ObjectKey, Trace};
use crate::traits::{Backtest, Load, Statistics, WalkStart, Walks};

/// A generator that is ready to make traces.
pub struct Model {
    config: Arc<Config>,
    /// The input as it is, and as the chain sees it.
    observed: Arc<Observations>,
    of_chain: Arc<Observations>,
    followers: Followers,
    statistics: Box<dyn Statistics>,
    walks: Box<dyn Walks>,
    graphs: Vec<ScopeGraph>,
    ceilings: Vec<Vec<Option<i64>>>,
    scaling: Scaling,
    arrivals: DrawnStreams,
    what_if: WhatIf,
    backgrounds: Vec<passthrough::Background>,
    seed: Seed,
    date: Option<i64>,
    /// Whether a continuation was asked for, and not only a later date.
    continues: bool,
}

impl Model {
    /// Learns from `traces`, and builds the graph of each scope, in parallel.
    pub fn build(traces: Vec<Trace>, config: Arc<Config>, mut options: BuildOptions<'_>) -> Result<Self> {
        let continues = options.origin == Origin::LastState;
        if options.date.is_some_and(|date| traces.iter().all(|trace| trace.end() <= date)) {
            options.origin = Origin::LastState;
        }
        let traces = traces.into_iter().map(|trace| trace.with_late_objects_in_opening().with_holes_filled());
        let mut traces: Vec<Trace> = traces.collect::<Result<_>>()?;
        if let Some(date) = options.date.filter(|_| options.origin == Origin::LastState) {
            opening::keep_clock_changes_of(date, &mut traces);
        }
        let mut observed = Observations::new(traces, config.scope)?;
        observed.origin = options.origin;
        if !options.prior.is_empty() {
            let prior = options.prior.iter().cloned().map(Trace::with_holes_filled).collect::<Result<_>>()?;
            observed.prior = Some(Box::new(Observations::new(prior, Scoping::Workload)?));
        }
        let input = Arc::new(observed);
        let (scaling, what_if) = (Scaling::new(&input, options.scale)?, WhatIf::new(options.scenario, &input)?);
        let arrivals = DrawnStreams::learn(&input, &*config.arrivals, options.scale)?;
        let is_replayed =
            |(object, key): (ObjectId, &ObjectKey)| key.is_job_or_pod() && !arrivals.is_drawn[object.index()];
        if what_if.scenario().changes_load() && input.catalog.objects().any(is_replayed) {
            return Err(Error::Input(format!(
                "this configuration cannot follow a load: it has `arrivals = \"{}\"`, so Jobs and Pods come just as they did",
                config.arrivals.typetag_name()
            )));
        }
        let followers = Followers::fit(&input, &config, &what_if)?;
        let observed = followers.hide_replicas(&input)?;
        let statistics = config.stats.extract(&observed)?;
        let actions = config.actions.prepare(&observed)?;
        let walks = config.walker.prepare(&observed)?;
        let stages = Stages { config: &config, statistics: &*statistics, actions: &*actions };
        options.progress.begin("building graphs", observed.scopes.len() as u64);
        let build = |scope: &Scope| {
            let graph = catching(|| build_graph(&observed, scope, stages, options))
                .map_err(|error| error.within(scope.describe()));
            options.progress.advance(1);
            graph
        };
        // Collected in two steps so that the error is the first scope's, whatever the threads do.
        let graphs: Vec<Result<ScopeGraph>> = observed.scopes.par_iter().map(build).collect();
        let graphs: Vec<ScopeGraph> = graphs.into_iter().collect::<Result<_>>()?;
        let ceilings = ceilings::ceilings(&observed, &graphs);
        let backgrounds = passthrough::backgrounds(&input, &arrivals.is_drawn);
        Ok(Self {
            config,
            observed: input,
            of_chain: observed,
            followers,
            statistics,
            walks,
            graphs,
            ceilings,
            scaling,
            arrivals,
            what_if,
            backgrounds,
            seed: options.seed,
            date: options.date,
            continues,
        })
    }

    /// The input.
    pub fn observed(&self) -> &Observations {
        &self.observed
    }

    /// The graph of each scope.
    pub fn graphs(&self) -> &[ScopeGraph] {
        &self.graphs
    }

    /// What went wrong in their contraction.
    pub fn contraction_faults(&self) -> ContractionFaults {
        ContractionFaults::of(&self.graphs, &self.config)
    }

    /// The loads that drive workloads.
    pub fn loads(&self) -> &[Load] {
        &self.followers.listed
    }

    /// How the load model chose among several models, if it did.
    pub fn backtest(&self) -> Result<Option<Backtest>> {
        catching(|| Ok(self.followers.loads.backtest()))
    }

    /// The same for a continuation of `traces`, with no other stage fitted.
    pub fn backtest_of(traces: Vec<Trace>, config: &Config) -> Result<Option<Backtest>> {
        let traces = traces.into_iter().map(Trace::with_holes_filled).collect::<Result<_>>()?;
        let observed = Observations { origin: Origin::LastState, ..Observations::new(traces, config.scope)? };
        catching(|| Ok(config.load.fit(&observed, &Default::default())?.backtest()))
    }

    /// What turns a workload's demand into replicas, in a few words. `None` if it stays still, or the chain scales it.
    pub fn autoscaler_of(&self, workload: ObjectId) -> Result<Option<String>> {
        let is_held = self.what_if.rule(workload).hold == Some(true);
        let controller = self.followers.plans[workload.index()].controller.filter(|_| !is_held);
        catching(|| Ok(controller.map(|own| self.followers.controllers.describe(own))))
    }

    /// Whether walks go by the probabilities and waits of the graphs' edges, and not by a memory of their own.
    pub fn walks_by_edges(&self) -> Result<bool> {
        let (origin, time) = (self.observed.origin, self.observed.origin.time(&self.observed.traces[0]));
        let start = WalkStart { trace: 0, origin, time, end: time, lead_in: 0 };
        catching(|| Ok(self.graphs.first().is_none_or(|graph| self.statistics.context(graph, &start).is_none())))
    }

    /// The workloads that do not follow the scenario's load, because they never scaled in the input. Those that the
    /// scenario holds are not among them.
    pub fn still_workloads(&self) -> Vec<ObjectId> {
        self.free_workloads(|plan| !plan.has_scaled)
    }

    /// The workloads that scale, but do not follow the scenario's traffic, because they did not go with the recorded one.
    pub fn workloads_apart_from_traffic(&self) -> Vec<ObjectId> {
        let has_traffic = self.what_if.scenario().traffic.is_some();
        self.free_workloads(|plan| has_traffic && plan.has_scaled && !plan.follows_traffic)
    }

    /// The workloads whose load or HPA the scenario changes, and which sat at a bound with no utilization to show how far
    /// beyond it their demand went.
    pub fn censored_workloads(&self) -> Vec<ObjectId> {
        self.free_workloads(|plan| plan.is_changed && plan.is_censored)
    }

    /// The workloads that the scenario gives a `target`, and that have none of their own to change.
    pub fn workloads_without_target(&self) -> Vec<ObjectId> {
        let mut all = self.free_workloads(|plan| plan.targets.iter().all(Option::is_none));
        all.retain(|workload| self.what_if.rule(*workload).target.is_some());
        all
    }

    /// Among those that the scenario does not hold.
    fn free_workloads(&self, is_wanted: impl Fn(&WorkloadPlan) -> bool) -> Vec<ObjectId> {
        let workloads = self.observed.catalog.workloads().map(|(workload, _)| workload);
        workloads
            .filter(|own| is_wanted(&self.followers.plans[own.index()]) && self.what_if.rule(*own).hold != Some(true))
            .collect()
    }
}
