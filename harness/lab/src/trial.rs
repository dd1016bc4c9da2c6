//! A trial is one variant with one seed, on one recording at one cut.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skx_core::{
    BuildOptions, Comparison, Config, Error, ExpansionStop, Length, Mistake, Model, NodeSpec, Origin, Portrait,
    Quantity, Resampler, Result, ScopeGraph, Score, Seconds, Seed, SettingsReader, Study, Trace, build_plugin,
    score_all,
};

use crate::document::report;
use crate::program::Program;

/// What makes a variant's samples, with every default filled in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Generator {
    Config(Value),
    Resampler(Value),
    /// It gives scores, and no samples.
    Study {
        study: Value,
        settings: Value,
    },
}

/// All that fixes a trial's result, apart from its input and the code.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub generator: Arc<Generator>,
    pub metrics: Arc<[Value]>,
    pub samples: usize,
    pub seed: u64,
    pub recording: usize,
    pub has_portrait: bool,
}

/// The input of a trial that continues a trace.
#[derive(Serialize, Deserialize)]
pub(crate) struct CutTrace {
    pub prefix: Trace,
    pub tail: Trace,
    pub nodes: Vec<NodeSpec>,
}

fn decode<T: DeserializeOwned>(input: Vec<u8>) -> Result<T> {
    rmp_serde::from_slice(&input).map_err(|error| Error::input("the trial's input", error))
}

/// What a trial found.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub scores: Vec<Score>,
    pub reached_max_states: bool,
    pub portrait: Option<Portrait>,
}

/// How a trial ended, and what it took.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub seconds: f64,
    pub peak_bytes: u64,
    pub outcome: Result<Findings>,
}

/// What one trial may take.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub time: Seconds,
    pub memory_bytes: Option<u64>,
}

impl Limits {
    /// There is always a limit on time, so that a plugin that hangs cannot hold up the other trials for good.
    pub fn read(reader: &mut SettingsReader) -> Self {
        let memory = |value: Value| {
            let quantity =
                value.as_str().and_then(|text| text.replace(' ', "").trim_end_matches('B').parse::<Quantity>().ok());
            let bytes = quantity.map(|quantity| quantity.units() as u64).filter(|bytes| *bytes >= 1 << 20);
            bytes.ok_or(vec![Mistake::at(
                &[],
                format!("{value} is not an amount of memory of 1Mi or more, such as \"500Mi\" or \"2G\""),
            )])
        };
        Self {
            time: reader.value("time_limit").unwrap_or(Seconds(600)),
            memory_bytes: reader.with("memory_limit", memory),
        }
    }

    /// The error for a trial that has taken this much, if that is too much.
    pub fn check(&self, seconds: f64, bytes: u64) -> Result<()> {
        match self.memory_bytes {
            _ if seconds > self.time.0 as f64 => Err(Error::Limit(format!("it passed time_limit = {}", self.time))),
            Some(limit) if bytes > limit => Err(Error::Limit(format!("it passed memory_limit = {}Mi", limit >> 20))),
            _ => Ok(()),
        }
    }
}

fn refused(mistakes: Vec<Mistake>) -> Error {
    report(&mistakes, |_| "the trial's settings".to_owned())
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
            portrait: self.has_portrait.then(|| (program.portray)(&comparison)),
        })
    }
}
