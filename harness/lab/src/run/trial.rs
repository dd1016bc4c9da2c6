//! A trial is one variant with one seed, on one recording at one cut.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skx_core::{
    BuildOptions, Comparison, Config, ContractionFaults, Error, ExpansionStop, FigureData, Goal, Length, Mistake,
    Model, Origin, Resampler, Result, ScopeGraph, Score, Seconds, Seed, Study, Trace, build_plugin, catching,
    score_all, stage_numbers,
};

use crate::program::Program;
use crate::run::exchange::Exchange;
use crate::spec::diagnostic::{Place, into_error, locate};
use crate::spec::generator::Generator;
use crate::spec::scorer::{STAGE_PREFIX, Scorer};
use crate::spec::task::CutTrace;

/// All that fixes a trial's result, apart from its input and the code.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub generator: Arc<Generator>,
    pub metrics: Arc<[Value]>,
    pub samples: usize,
    pub seed: u64,
    pub recording: usize,
    /// A variant's first trial also gives what is the same for all, and the numbers behind the figures.
    #[serde(rename = "has_portrait")]
    pub has_figure_data: bool,
    /// Whether no metric reads the demand of a sample, so that it need not be held.
    #[serde(skip)]
    pub ignores_demand: bool,
}

/// Where a trial runs its commands, and leaves its samples. Neither changes its result, so they are not in its key.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Folders {
    /// The experiment's, if it has one and runs commands.
    pub home: Option<PathBuf>,
    pub keep_in: Option<PathBuf>,
}

fn decode<T: DeserializeOwned>(input: Vec<u8>) -> Result<T> {
    rmp_serde::from_slice(&input).map_err(|error| Error::input("the trial's input", error))
}

/// What a trial found.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub scores: Vec<Score>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub goals: BTreeMap<String, Goal>,
    pub reached_max_states: bool,
    #[serde(default, skip_serializing_if = "ContractionFaults::is_empty")]
    pub contraction_faults: ContractionFaults,
    #[serde(rename = "portrait")]
    pub figure_data: Option<FigureData>,
}

/// How a trial ended, and what it took.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub seconds: f64,
    pub peak_bytes: u64,
    pub outcome: Result<Findings>,
}

fn refused(mistakes: Vec<Mistake>) -> Error {
    into_error(locate(&mistakes, |_| Place::named("the trial's settings")))
}

impl Trial {
    /// `input` is a study's data, or else a [`CutTrace`].
    pub fn run(&self, input: Vec<u8>, folders: &Folders, program: &Program) -> Result<Findings> {
        // Variants share their seeds, so that they can be compared in pairs.
        let seed = Seed(self.seed).derive("recording", self.recording);
        if let Generator::Study { study, settings } = &*self.generator {
            let study = build_plugin::<dyn Study>(study).map_err(refused)?;
            let scores = study.run(&decode(input)?, settings, seed)?;
            let goals =
                scores.iter().filter_map(|score| Some((score.name.clone(), study.goal(&score.name)?))).collect();
            return Ok(Findings { scores, goals, ..Findings::default() });
        }
        let mut findings = self.continue_trace(&decode(input)?, seed, folders, program)?;
        // The trial has its process to itself, so all that was reported is its own.
        let finite = |number: f64| if number.is_finite() { Ok(number) } else { Err("it is not finite".to_owned()) };
        let reported = stage_numbers::take()
            .into_iter()
            .map(|(name, tally)| Score::new(format!("{STAGE_PREFIX}{name}"), finite(tally.value())));
        findings.scores.extend(reported);
        Ok(findings)
    }

    /// Makes continuations of the prefix, and scores them against the tail.
    pub fn continue_trace(&self, cut: &CutTrace, seed: Seed, folders: &Folders, program: &Program) -> Result<Findings> {
        let exchange = Exchange { program, home: folders.home.as_deref() };
        let score = |samples: &[Trace], graphs: &[ScopeGraph]| {
            folders.keep_in.iter().try_for_each(|folder| exchange.save(folder, cut, samples))?;
            self.score(cut, samples, graphs, exchange)
        };
        let seconds = cut.tail.duration();
        match &*self.generator {
            Generator::Study { .. } => Err(Error::Input("a study continues no trace".into())),
            Generator::Command(command) => score(&exchange.samples(command, cut, self.samples, seed)?, &[]),
            Generator::Resampler(settings) => {
                let resampler = build_plugin::<dyn Resampler>(settings).map_err(refused)?;
                let sample = |index| {
                    resampler.continuation_given(&cut.prefix, &cut.prior, seconds, seed.derive("sample", index))
                };
                score(&self.samples_by(sample)?, &[])
            }
            Generator::Config(settings) => {
                let config = Config::from_settings(settings.clone()).map_err(refused)?;
                let mut options = BuildOptions::new(
                    if cut.scenario.is_some() { Origin::FirstState } else { Origin::LastState },
                    seed,
                );
                (options.keep_phases, options.prior, options.scenario) = (true, &cut.prior, cut.scenario.as_ref());
                options.length = Length::Duration(Seconds(seconds));
                let model = Model::build(vec![cut.prefix.clone()], Arc::new(config), options)?;
                let sample = |index| {
                    let sample = model.sample(index, options.length)?;
                    Trace::collect(&if self.ignores_demand { sample.without_demand() } else { sample })
                };
                let findings = score(&self.samples_by(sample)?, model.graphs())?;
                Ok(Findings { contraction_faults: model.contraction_faults(), ..findings })
            }
        }
    }

    fn samples_by(&self, sample: impl Fn(usize) -> Result<Trace> + Send + Sync) -> Result<Vec<Trace>> {
        // Collected in two steps so that the error is the first sample's, whatever the threads do.
        (0..self.samples).into_par_iter().map(sample).collect::<Vec<_>>().into_iter().collect()
    }

    fn score(
        &self,
        cut: &CutTrace,
        samples: &[Trace],
        graphs: &[ScopeGraph],
        exchange: Exchange<'_>,
    ) -> Result<Findings> {
        let mut comparison = Comparison::new(&cut.tail, samples);
        (comparison.prefix, comparison.prior) = (Some(&cut.prefix), &cut.prior);
        (comparison.graphs, comparison.nodes) = (graphs, &cut.nodes);
        let (mut scores, mut goals) = (Vec::<Score>::new(), BTreeMap::new());
        for entry in self.metrics.iter() {
            let (own, own_goals) = match Scorer::restore(entry).map_err(refused)? {
                Scorer::Plugin(metric) => {
                    let own = score_all(std::slice::from_ref(&metric), &comparison)?;
                    let goal = |score: &Score| Some((score.name.clone(), metric.goal(&score.name)?));
                    let goals = catching(|| Ok(own.iter().filter_map(goal).collect()))?;
                    (own, goals)
                }
                Scorer::Command(metric) => (exchange.scores(&metric.command, cut, samples)?, metric.goals),
            };
            if let Some(twice) = own.iter().find(|score| scores.iter().any(|earlier| earlier.name == score.name)) {
                let metric = entry["type"].as_str().unwrap_or_default();
                return Err(Error::plugin(metric, format!("its score `{}` has the name of another", twice.name)));
            }
            scores.extend(own);
            goals.extend(own_goals);
        }
        let mut phases = comparison.graphs.iter().flat_map(|graph| graph.phases());
        Ok(Findings {
            scores,
            goals: if self.has_figure_data { goals } else { BTreeMap::new() },
            reached_max_states: phases.any(|phase| phase.expansion.stop == ExpansionStop::MaxStates),
            contraction_faults: ContractionFaults::default(),
            figure_data: self.has_figure_data.then(|| (exchange.program.figure_data)(&comparison)),
        })
    }
}
