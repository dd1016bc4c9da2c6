//! A trial is one variant with one seed, on one recording at one cut.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skx_core::{
    BuildOptions, Comparison, Config, Error, ExpansionStop, FigureData, Length, Mistake, Model, Origin, Resampler,
    Result, ScopeGraph, Score, Seconds, Seed, Study, Trace, build_plugin, score_all,
};

use crate::program::Program;
use crate::spec::diagnostic::{Place, into_error, locate};
use crate::spec::task::{CutTrace, Generator};

/// All that fixes a trial's result, apart from its input and the code.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub generator: Arc<Generator>,
    pub metrics: Arc<[Value]>,
    pub samples: usize,
    pub seed: u64,
    pub recording: usize,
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
        match &*self.generator {
            Generator::Study { study, settings } => {
                let scores = build_plugin::<dyn Study>(study).map_err(refused)?.run(&decode(input)?, settings, seed)?;
                Ok(Findings { scores, ..Findings::default() })
            }
            Generator::Resampler(settings) => {
                let (resampler, cut): (_, CutTrace) =
                    (build_plugin::<dyn Resampler>(settings).map_err(refused)?, decode(input)?);
                let sample =
                    |index| resampler.continuation(&cut.prefix, cut.tail.duration(), seed.derive("sample", index));
                self.score(&cut, &(0..self.samples).map(sample).collect::<Result<Vec<_>>>()?, &[], program)
            }
            Generator::Config(settings) => {
                let (config, cut): (_, CutTrace) =
                    (Config::from_settings(settings.clone()).map_err(refused)?, decode(input)?);
                let mut options = BuildOptions::new(Origin::LastState, seed);
                options.keep_phases = true;
                let model = Model::build(vec![cut.prefix.clone()], Arc::new(config), options)?;
                let sample =
                    |index| Trace::collect(&model.sample(index, Length::Duration(Seconds(cut.tail.duration())))?);
                self.score(&cut, &(0..self.samples).map(sample).collect::<Result<Vec<_>>>()?, model.graphs(), program)
            }
        }
    }

    fn score(&self, cut: &CutTrace, samples: &[Trace], graphs: &[ScopeGraph], program: &Program) -> Result<Findings> {
        let metrics: Vec<_> = self.metrics.iter().map(build_plugin).collect::<Result<_, _>>().map_err(refused)?;
        let mut comparison = Comparison::new(&cut.tail, samples);
        (comparison.prefix, comparison.graphs, comparison.nodes) = (Some(&cut.prefix), graphs, &cut.nodes);
        let mut phases = comparison.graphs.iter().flat_map(|graph| graph.phases());
        Ok(Findings {
            scores: score_all(&metrics, &comparison)?,
            reached_max_states: phases.any(|phase| phase.expansion.stop == ExpansionStop::MaxStates),
            figure_data: self.has_figure_data.then(|| (program.figure_data)(&comparison)),
        })
    }
}
