//! A trial is one variant with one seed, on one recording at one cut.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skx_core::{
    BuildOptions, Comparison, Config, Error, ExpansionStop, FigureData, Goal, Length, Metric, Mistake, Model, Origin,
    Resampler, Result, ScopeGraph, Score, Seconds, Seed, Study, Trace, build_plugin, score_with_goals,
};

use crate::program::Program;
use crate::spec::diagnostic::{Place, into_error, locate};
use crate::spec::generator::Generator;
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
    pub fn run(&self, input: Vec<u8>, program: &Program) -> Result<Findings> {
        // Variants share their seeds, so that they can be compared in pairs.
        let seed = Seed(self.seed).derive("recording", self.recording);
        if let Generator::Study { study, settings } = &*self.generator {
            let study = build_plugin::<dyn Study>(study).map_err(refused)?;
            let scores = study.run(&decode(input)?, settings, seed)?;
            let goals =
                scores.iter().filter_map(|score| Some((score.name.clone(), study.goal(&score.name)?))).collect();
            return Ok(Findings { scores, goals, ..Findings::default() });
        }
        self.continue_trace(&decode(input)?, seed, program)
    }

    /// Makes continuations of the prefix, and scores them against the tail.
    pub fn continue_trace(&self, cut: &CutTrace, seed: Seed, program: &Program) -> Result<Findings> {
        let (seconds, indices) = (cut.tail.duration(), 0..self.samples);
        match &*self.generator {
            Generator::Study { .. } => Err(Error::Input("a study continues no trace".into())),
            Generator::Resampler(settings) => {
                let resampler = build_plugin::<dyn Resampler>(settings).map_err(refused)?;
                let sample = |index| resampler.continuation(&cut.prefix, seconds, seed.derive("sample", index));
                self.score(cut, &indices.map(sample).collect::<Result<Vec<_>>>()?, &[], program)
            }
            Generator::Config(settings) => {
                let config = Config::from_settings(settings.clone()).map_err(refused)?;
                let mut options = BuildOptions::new(
                    if cut.scenario.is_some() { Origin::FirstState } else { Origin::LastState },
                    seed,
                );
                (options.keep_phases, options.prior, options.scenario) = (true, &cut.prior, cut.scenario.as_ref());
                let model = Model::build(vec![cut.prefix.clone()], Arc::new(config), options)?;
                let sample = |index| Trace::collect(&model.sample(index, Length::Duration(Seconds(seconds)))?);
                self.score(cut, &indices.map(sample).collect::<Result<Vec<_>>>()?, model.graphs(), program)
            }
        }
    }

    fn score(&self, cut: &CutTrace, samples: &[Trace], graphs: &[ScopeGraph], program: &Program) -> Result<Findings> {
        let metrics: Vec<Box<dyn Metric>> =
            self.metrics.iter().map(build_plugin).collect::<Result<_, _>>().map_err(refused)?;
        let mut comparison = Comparison::new(&cut.tail, samples);
        (comparison.prefix, comparison.prior) = (Some(&cut.prefix), &cut.prior);
        (comparison.graphs, comparison.nodes) = (graphs, &cut.nodes);
        let (scores, goals) = score_with_goals(&metrics, &comparison)?;
        let mut phases = comparison.graphs.iter().flat_map(|graph| graph.phases());
        Ok(Findings {
            scores,
            goals: if self.has_figure_data { goals } else { BTreeMap::new() },
            reached_max_states: phases.any(|phase| phase.expansion.stop == ExpansionStop::MaxStates),
            figure_data: self.has_figure_data.then(|| (program.figure_data)(&comparison)),
        })
    }
}
