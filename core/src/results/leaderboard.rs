//! How far each variant of a benchmark is ahead of the baseline.

use serde::Serialize;

/// The variants on the test sets of one track.
#[derive(Debug, Clone, Serialize)]
pub struct Track {
    /// Its name.
    pub track: String,
    /// The variant whose skill is 0.
    pub against: String,
    /// The names of its test sets.
    pub datasets: Vec<String>,
    /// Whether any of those is simulated.
    pub simulated: bool,
    /// For each score and variant.
    pub standings: Vec<Standing>,
}

/// One variant by one score.
#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    /// The variant's name.
    pub variant: String,
    /// The score's name.
    pub metric: String,
    /// The share of the baseline's error that it does away with: 1 less the geometric mean of the data sets' ratios.
    pub skill: f64,
    /// Its 95% bootstrap interval, if every data set has several recordings.
    pub interval: Option<(f64, f64)>,
    /// The share of the recordings on which it beats the baseline. Each data set counts the same, and a tie is a half.
    pub win_rate: f64,
}
