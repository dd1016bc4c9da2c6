//! Variants, and the levels of each swept key, ranked over independent recordings.

use serde::Serialize;

use super::verdict::Verdict;

/// All factors, ranked on some recordings.
#[derive(Debug, Clone, Serialize)]
pub struct Ranking {
    /// Whether they come from a simulation. Real and simulated ones are never ranked together.
    pub simulated: bool,
    /// Their data sets.
    pub datasets: Vec<String>,
    /// How many they are.
    pub recordings: usize,
    /// The one that the experiment asks about comes first.
    pub factors: Vec<Factor>,
    /// What is left out, and why.
    pub notes: Vec<String>,
}

/// Something that the variants differ in.
#[derive(Debug, Clone, Serialize)]
pub struct Factor {
    /// `variant`, or a swept key such as `ordering.type`.
    pub factor: String,
    /// The level that the others are tested against.
    pub against: String,
    /// One for each score that two levels have on two recordings.
    pub metrics: Vec<MetricRanking>,
    /// The other swept keys on which its effect on the main score depends. `metrics` average over those, and mislead.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    /// The same factor at each combination of their values, such as `contract.keep = 30`. Empty if another factor's cases show it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<(String, Factor)>,
}

/// A factor's levels, by one score.
#[derive(Debug, Clone, Serialize)]
pub struct MetricRanking {
    /// The score's name.
    pub metric: String,
    /// The recordings on which it is defined.
    pub recordings: usize,
    /// Of Friedman's test that all levels are alike.
    pub friedman_p_value: f64,
    /// Nemenyi's: mean ranks that are further apart than this differ at the 5% level.
    pub critical_difference: f64,
    /// The best first.
    pub levels: Vec<RankedLevel>,
}

/// One level, by one score.
#[derive(Debug, Clone, Serialize)]
pub struct RankedLevel {
    /// A variant's name, or a swept value.
    pub level: String,
    /// 1 is the best on every recording, or the lowest if the score has no goal.
    pub mean_rank: f64,
    /// The score's mean over the recordings.
    pub mean: f64,
    /// `None` for the level that the others are tested against.
    pub test: Option<PairedTest>,
}

/// Wilcoxon's signed-rank test of one level against another.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct PairedTest {
    /// The recordings on which it ranks before the other.
    pub wins: usize,
    /// After Holm's correction over the factor's levels.
    pub p_value: f64,
    /// How its rank stands to the other's: a lower one is the better.
    pub verdict: Verdict,
}

impl Factor {
    /// Its levels by this score.
    pub fn by(&self, metric: &str) -> Option<&MetricRanking> {
        self.metrics.iter().find(|ranking| ranking.metric == metric)
    }
}

impl MetricRanking {
    /// The level with this name.
    pub fn level(&self, name: &str) -> Option<&RankedLevel> {
        self.levels.iter().find(|level| level.level == name)
    }
}
