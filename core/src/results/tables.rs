//! What an experiment found: the data that passes from the lab to the reports.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::figure_data::FigureData;
use super::leaderboard::Track;
use super::ranking::Ranking;
use super::verdict::Verdict;
use crate::traits::{Goal, Score};

/// All figures of one experiment.
#[derive(Debug, Clone, Serialize)]
pub struct Results {
    /// The experiment's name.
    pub name: String,
    /// What it asks.
    pub description: String,
    /// Which variants won their sweeps, and on what data, if any data set was for tuning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuning: Option<String>,
    /// What is wrong with the contraction of some variants.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<String>,
    /// The metrics that tables show.
    pub columns: Vec<String>,
    /// Two scores that a figure sets against each other: across, and up.
    pub plot: Option<[String; 2]>,
    /// One for each data set and cut.
    pub tables: Vec<ResultTable>,
    /// Which values are good, for the scores that say.
    pub goals: BTreeMap<String, Goal>,
    /// Over all independent recordings, if there are two or more.
    pub ranking: Option<Ranking>,
    /// The same for each of its data sets alone, if it has several.
    pub dataset_rankings: Vec<Ranking>,
    /// One for each `track` of its data sets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leaderboard: Vec<Track>,
}

/// The variants on one data set at one cut.
#[derive(Debug, Clone, Serialize)]
pub struct ResultTable {
    /// The data set's name.
    pub dataset: String,
    /// Whether its traces come from a simulation.
    pub simulated: bool,
    /// Whether it picked the winners of the sweeps.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_for_tuning: bool,
    /// Where they were cut. Empty in a study.
    pub cut: String,
    /// How many independent traces it has. With several, they are the unit of every interval; with one, the seeds are.
    pub recordings: usize,
    /// Trials on each recording.
    pub seeds: usize,
    /// Continuations in each trial. 0 in a study.
    pub samples: usize,
    /// One for each variant.
    pub rows: Vec<VariantResult>,
}

/// One variant's figures.
#[derive(Debug, Clone, Serialize)]
pub struct VariantResult {
    /// Its name.
    pub variant: String,
    /// What it is compared with.
    pub against: Option<Baseline>,
    /// The part of its name that is a swept ordering, by which figures tell it from others.
    #[serde(skip)]
    pub ordering: Option<String>,
    /// The place and the name of the entry of `[[variants]]` whose sweep it comes from.
    #[serde(skip)]
    pub entry: (usize, Option<String>),
    /// Each key of that sweep, with its value.
    #[serde(skip)]
    pub swept: Vec<(String, String)>,
    /// Why it has no figures: the error of its first failed trial.
    pub failure: Option<String>,
    /// One for each score.
    pub estimates: Vec<Estimate>,
    /// The mean time of its trials. Unlike all else here, it differs from run to run.
    #[serde(skip)]
    pub seconds: Option<f64>,
    /// Of its first trial: the first recording, seed and cut.
    #[serde(skip)]
    pub figure_data: Option<FigureData>,
}

/// The variant that another is compared with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// Its name.
    pub variant: String,
    /// What differs, such as `min-fill vs nested-dissection`.
    pub contrast: String,
}

/// A score's mean over the units.
#[derive(Debug, Clone, Serialize)]
pub struct Estimate {
    /// The score's name.
    pub metric: String,
    /// `None` if no trial could measure it, or if one could not that measured another variant.
    pub mean: Option<f64>,
    /// The 95% bootstrap interval of the mean, if there are two units or more.
    pub interval: Option<(f64, f64)>,
    /// The units that have the score.
    pub n: usize,
    /// Whether it is a time, and in no trial did the thing happen. The mean is then the time that was watched.
    pub never: bool,
    /// Why trials lack the score, or how they were counted.
    pub note: String,
    /// The same as sentences for a table's foot, without the counts, which differ from row to row.
    #[serde(skip)]
    pub footnotes: Vec<String>,
    /// The comparison with [`VariantResult::against`].
    pub difference: Option<Difference>,
}

/// A paired comparison with a baseline.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Difference {
    /// The variant less the baseline.
    pub mean: f64,
    /// The 95% bootstrap interval of that, with no correction for the other comparisons.
    pub interval: (f64, f64),
    /// Hedges' g of the paired differences: their mean in their standard deviations. `None` if they do not vary, or
    /// there are only two.
    pub effect_size: Option<f64>,
    /// The p-value of a paired t-test, after Holm's correction over the table's variants. `None` if the seeds of one
    /// recording all give the same difference: they are then one observation, and not many.
    pub p_value: Option<f64>,
    /// What that says at the 5% level.
    pub verdict: Verdict,
}

/// What one trial scored.
#[derive(Debug, Clone)]
pub struct TrialScores {
    /// The data set's name.
    pub dataset: String,
    /// The name of the recording in it.
    pub recording: String,
    /// Where that was cut. Empty in a study.
    pub cut: String,
    /// The variant's name.
    pub variant: String,
    /// As in the experiment.
    pub seed: u64,
    /// Of every metric.
    pub scores: Vec<Score>,
}
