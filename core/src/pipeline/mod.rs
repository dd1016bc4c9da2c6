//! Runs the stages: learn, then expand and contract each scope, then walk.

mod arrivals;
mod candidates;
mod ceilings;
mod contract;
mod expand;
mod lead_in;
mod passthrough;
mod sample;
mod scaling;
mod stages;
mod what_if;

use std::sync::Arc;

use rayon::prelude::*;

use self::arrivals::Arrivals;
pub use self::contract::{Contracted, contract};
use self::expand::Explorer;
pub use self::sample::{Length, Sample};
use self::scaling::Scaling;
use self::stages::Stages;
use self::what_if::{WhatIf, WorkloadPlan};
use crate::error::{Result, catching};
use crate::graph::{Chain, ContractionReport, Phase, PhaseGraphs, ScopeGraph};
use crate::model::{Observations, Origin, Scope, Scoping};
use crate::progress::{Progress, Silent};
use crate::random::Seed;
use crate::scenario::Scenario;
use crate::settings::Config;
use crate::trace::{ObjectId, Trace};
use crate::traits::{Statistics, Walks};

/// How to build a [`Model`], beyond its configuration.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct BuildOptions<'a> {
    /// Where walks will begin. Those states are never removed.
    pub origin: Origin,
    /// Samples get the weekday and hour of this date, in Unix seconds. If it is after the input, they set out from the
    /// last state, whatever `origin` is. They keep the input's clock, and [`Shifted`](crate::Shifted) moves them.
    pub date: Option<i64>,
    /// The root of every random stream.
    pub seed: Seed,
    /// Whether to keep each phase's chains, for metrics and pictures.
    pub keep_phases: bool,
    /// Other traces that statistics may learn from: more runs of the same workloads, or any others.
    pub prior: &'a [Trace],
    /// How many workloads the output has for each one of the input.
    pub scale: f64,
    /// What is to differ from the recording.
    pub scenario: Option<&'a Scenario>,
    /// Hears about each scope that is done.
    pub progress: &'a dyn Progress,
}

impl BuildOptions<'_> {
    /// Builds quietly, and keeps only what walks need.
    pub fn new(origin: Origin, seed: Seed) -> Self {
        let (date, scenario) = (None, None);
        Self { origin, date, seed, keep_phases: false, prior: &[], scale: 1.0, scenario, progress: &Silent }
    }
}

/// A generator that is ready to make traces.
pub struct Model {
    config: Arc<Config>,
    observed: Arc<Observations>,
    statistics: Box<dyn Statistics>,
    walks: Box<dyn Walks>,
    graphs: Vec<ScopeGraph>,
    ceilings: Vec<Vec<Option<i64>>>,
    scaling: Scaling,
    arrivals: Arrivals,
    what_if: Option<WhatIf>,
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
        let traces = traces.into_iter().map(Trace::with_late_objects_in_opening).collect();
        let mut observed = Observations::new(traces, config.scope)?;
        observed.origin = options.origin;
        if !options.prior.is_empty() {
            observed.prior = Some(Box::new(Observations::new(options.prior.to_vec(), Scoping::Workload)?));
        }
        let observed = Arc::new(observed);
        let scaling = Scaling::new(&observed, options.scale)?;
        let statistics = config.stats.extract(&observed)?;
        let what_if = options.scenario.map(|own| WhatIf::new(own, &observed, &config, &*statistics)).transpose()?;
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
        let arrivals = Arrivals::learn(&observed, config.arrivals, options.scale);
        let backgrounds = passthrough::backgrounds(&observed, config.arrivals);
        Ok(Self {
            config,
            observed,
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

    /// The workloads that do not follow the scenario's load, because they never scaled in the input or were retired
    /// in it. Those that the scenario holds are not among them.
    pub fn still_workloads(&self) -> Vec<ObjectId> {
        self.free_workloads(|plan| !plan.response.scales)
    }

    /// The workloads that scale, but do not follow the scenario's traffic, because they did not go with the recorded one.
    pub fn workloads_apart_from_traffic(&self) -> Vec<ObjectId> {
        let has_traffic = self.what_if.as_ref().is_some_and(WhatIf::has_traffic);
        self.free_workloads(|plan| has_traffic && plan.response.scales && plan.calibration.is_none())
    }

    /// Among those that the scenario does not hold.
    fn free_workloads(&self, is_wanted: impl Fn(&WorkloadPlan) -> bool) -> Vec<ObjectId> {
        let plans = self.observed.catalog.objects().zip(self.what_if.iter().flat_map(|what_if| &what_if.workloads));
        let wanted = plans.filter(|(_, plan)| plan.as_ref().is_some_and(|plan| is_wanted(plan) && !plan.is_held()));
        wanted.map(|((workload, _), _)| workload).collect()
    }
}

fn build_graph(
    observed: &Arc<Observations>,
    scope: &Scope,
    stages: Stages<'_>,
    options: BuildOptions<'_>,
) -> Result<ScopeGraph> {
    let config = stages.config;
    let mut explorer = Explorer::new(scope, stages, options.origin)?;
    let (mut chain, mut phases) = (Chain::new(Vec::new()), Vec::new());
    for (index, plan) in config.phases.iter().enumerate() {
        options.progress.detail("expanding");
        let (expanded, expansion) = explorer.expand(&chain, plan.expand)?;
        let removals = plan.contract.removals(expanded.len());
        let seed = options.seed.derive("ordering", scope.index).derive("phase", index);
        let states = options.keep_phases.then(|| explorer.states().to_vec());
        if removals == 0 && states.is_none() {
            // A copy of the chain would double the peak of memory.
            phases.push(Phase { expansion, contraction: ContractionReport::unchanged(&expanded), graphs: None });
            chain = expanded;
            continue;
        }
        let Contracted { chain: contracted, survivors, separators, report } =
            contract(&expanded, plan, removals, config.max_edges, seed, options.progress)?;
        explorer.keep_only(&survivors);
        let graphs = states.map(|states| PhaseGraphs {
            expanded,
            contracted: contracted.clone(),
            survivors,
            separators,
            states,
        });
        phases.push(Phase { expansion, contraction: report, graphs });
        chain = contracted;
    }
    let (table, states) = explorer.into_states();
    Ok(ScopeGraph { observed: observed.clone(), scope: scope.index, table, states, chain, phases })
}
