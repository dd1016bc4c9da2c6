//! What the trials of a data set do: continue each recording from a cut, or hand it whole to a study.
//!
//! The rest of the lab plans, runs, stores and compares both alike.

use serde::{Deserialize, Serialize};
use serde_json::json;
use skx_core::{
    Config, Cut, Error, NodeSpec, PluginKind, Resampler, Result, Scenario, SettingsReader, Study, StudyData, Trace,
};

use super::configuration::Configuration;
use super::diagnostic::Diagnostic;
use super::generator::Generator;
use super::setting::Setting;
use super::variants::Variant;

/// A generator, with the kind and name of each plugin in it.
pub(crate) type Resolved = (Generator, Vec<(PluginKind, &'static str)>);

/// The input of a trial that continues a trace.
#[derive(Serialize, Deserialize)]
pub(crate) struct CutTrace {
    pub prefix: Trace,
    pub tail: Trace,
    pub prior: Vec<Trace>,
    pub nodes: Vec<NodeSpec>,
    /// With one, `prefix` is a whole recording, `tail` is a run that truly had the scenario, and samples are new traces.
    pub scenario: Option<Scenario>,
}

impl CutTrace {
    /// Each of `prior` has its name. One that has the tail in it is refused.
    pub fn new(prefix: Trace, tail: Trace, prior: &[&(String, Trace)]) -> Result<Self> {
        if let Some((name, _)) = prior.iter().find(|(_, other)| other.gives_away(&tail)) {
            return Err(Error::Input(format!(
                "the recording `{name}` has the same changes at the same seconds as its tail, so the generator would \
                 see the answer; leave one of the two out"
            )));
        }
        let prior = prior.iter().map(|(_, other)| other.clone()).collect();
        Ok(Self { prefix, tail, prior, nodes: Vec::new(), scenario: None })
    }

    /// The input of a trial that learns from the whole of `recording`, and is scored against `truth`.
    pub fn under(
        scenario: &Scenario,
        recording: &StudyData,
        truth: &Trace,
        prior: &[&(String, Trace)],
    ) -> Result<Self> {
        let trace = recording.trace.clone().ok_or(Error::Input("it has no trace".into()))?;
        if trace.gives_away(truth) {
            return Err(Error::Input(
                "it is the same run as its `truth`, so the generator would see the answer".into(),
            ));
        }
        let mut scenario = scenario.clone();
        scenario.date_from(truth.start(), truth.timezone());
        // The truth may be a later stretch of the run that the traffic is of.
        if let Some(traffic) = &mut scenario.traffic
            && let skipped @ 1.. = truth.start() - traffic.first
            && skipped < traffic.duration
        {
            traffic.values =
                traffic.values.points().iter().map(|(offset, value)| ((offset - skipped).max(0), *value)).collect();
            (traffic.first, traffic.duration) = (truth.start(), traffic.duration - skipped);
        }
        Ok(Self { nodes: recording.nodes.clone(), scenario: Some(scenario), ..Self::new(trace, truth.clone(), prior)? })
    }
}

/// What a trial learns from besides its prefix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Prior {
    #[default]
    None,
    /// The data set's other recordings, whole.
    Others,
}

pub(crate) trait Task {
    /// Whether it has settings and scores of its own, in place of a generator's and the experiment's metrics.
    fn is_self_contained(&self) -> bool;

    /// What a variant runs. `layers` go over `base`, its configuration, in their order.
    fn resolve(
        &self,
        variant: &Variant,
        base: &Configuration,
        layers: &[&[Setting]],
    ) -> Result<Resolved, Vec<Diagnostic>>;

    /// A name for each of the inputs that one recording gives.
    fn cut_names(&self) -> Vec<String>;

    /// How much after a cut is scored, if not all.
    fn tail(&self) -> Option<Cut>;

    fn prior(&self) -> Prior {
        Prior::None
    }

    /// Those inputs, encoded. Each of `prior` has its name.
    fn inputs(&self, recording: &StudyData, prior: &[&(String, Trace)]) -> Result<Vec<Vec<u8>>>;
}

/// Learns from the prefix before each cut, and scores the continuations against the tail.
#[derive(Default)]
pub(crate) struct Continuation {
    pub cuts: Vec<Cut>,
    pub tail: Option<Cut>,
    pub prior: Prior,
    /// Whether each recording is learned whole, since the data set has a scenario and its truth.
    pub is_whole: bool,
}

impl Task for Continuation {
    fn is_self_contained(&self) -> bool {
        false
    }

    fn resolve(
        &self,
        variant: &Variant,
        base: &Configuration,
        layers: &[&[Setting]],
    ) -> Result<Resolved, Vec<Diagnostic>> {
        if let Some(command) = &variant.command {
            return Ok((Generator::Command(command.clone()), Vec::new()));
        }
        if !variant.is_resampler {
            let config =
                layers.iter().copied().fold(base.clone(), Configuration::with).resolve_with(Config::from_settings)?;
            return Ok((Generator::Config(json!(config)), config.plugin_names()));
        }
        let resampler = Configuration::default().with(&variant.set).with(&variant.swept).resolve_with(|settings| {
            let mut reader = SettingsReader::new(settings);
            let resampler = reader.plugin::<dyn Resampler>("resampler");
            reader.finish(|| resampler)
        })?;
        Ok((Generator::Resampler(json!(resampler)), vec![(PluginKind::Resampler, resampler.typetag_name())]))
    }

    fn cut_names(&self) -> Vec<String> {
        if self.is_whole {
            return vec![String::new()];
        }
        self.cuts.iter().map(Cut::to_string).collect()
    }

    fn tail(&self) -> Option<Cut> {
        self.tail
    }

    fn prior(&self) -> Prior {
        self.prior
    }

    fn inputs(&self, recording: &StudyData, prior: &[&(String, Trace)]) -> Result<Vec<Vec<u8>>> {
        let trace = recording.trace.as_ref().ok_or(Error::Input("it has no trace".into()))?;
        let at = |cut: &Cut| {
            let (prefix, tail) = cut.split(trace, self.tail)?;
            encode(&CutTrace { nodes: recording.nodes.clone(), ..CutTrace::new(prefix, tail, prior)? })
        };
        self.cuts.iter().map(at).collect()
    }
}

impl Task for Box<dyn Study> {
    fn is_self_contained(&self) -> bool {
        true
    }

    fn resolve(
        &self,
        variant: &Variant,
        _base: &Configuration,
        layers: &[&[Setting]],
    ) -> Result<Resolved, Vec<Diagnostic>> {
        if let Some(config) = &variant.config {
            return Err(vec![Diagnostic::new(&config.place, "a study has no configuration to start from")]);
        }
        let layered = layers.iter().copied().fold(Configuration::default(), Configuration::with);
        let setup = layered.resolve_with(|settings| self.set_up(settings))?;
        Ok((Generator::Study { study: json!(self), settings: setup.settings }, setup.plugins))
    }

    fn cut_names(&self) -> Vec<String> {
        vec![String::new()]
    }

    fn tail(&self) -> Option<Cut> {
        None
    }

    fn inputs(&self, recording: &StudyData, _prior: &[&(String, Trace)]) -> Result<Vec<Vec<u8>>> {
        Ok(vec![encode(recording)?])
    }
}

pub(crate) fn encode(input: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec(input).map_err(|error| Error::Input(error.to_string()))
}
