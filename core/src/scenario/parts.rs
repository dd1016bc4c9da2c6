//! The tables of a scenario's file.

use serde::{Deserialize, Serialize};

use crate::trace::{ObjectKey, TimePoint};

/// Compound growth: the load is multiplied by `1 + rate` in every `per` seconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Growth {
    /// Above -1.
    pub rate: f64,
    /// Above 0.
    pub per: i64,
}

/// A spike or an outage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoadEvent {
    /// When it is in full force.
    pub at: TimePoint,
    /// For how many seconds, if not to the end.
    pub lasts: Option<i64>,
    /// The seconds in which it rises before that, and falls after it.
    pub ramp: i64,
    /// Multiplies the load.
    pub load: f64,
    /// What it applies to. Empty is all.
    pub workloads: Vec<NamePattern>,
}

impl LoadEvent {
    /// A sudden change for all workloads, which lasts to the end.
    pub fn new(at: TimePoint, load: f64) -> Self {
        Self { at, lasts: None, ramp: 0, load, workloads: Vec::new() }
    }
}

/// What some workloads may do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkloadRule {
    /// Which they are.
    pub pattern: NamePattern,
    /// Whether each keeps its opening state.
    pub hold: Option<bool>,
    /// The fewest replicas, in place of an autoscaler's.
    pub min: Option<u32>,
    /// The most replicas, in place of an autoscaler's.
    pub max: Option<u32>,
}

impl WorkloadRule {
    /// A rule that changes nothing yet.
    pub fn new(pattern: NamePattern) -> Self {
        Self { pattern, hold: None, min: None, max: None }
    }

    /// The fewest and the most replicas, given an autoscaler's. Where they clash, the rule wins.
    pub fn bounds(&self, fewest: u32, most: u32) -> (u32, u32) {
        let most = self.max.unwrap_or(most.max(self.min.unwrap_or(0)));
        (self.min.unwrap_or(fewest).min(most), most)
    }
}

/// A measured load, such as requests a second.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    /// Each value holds from so many seconds after the start. There is at least one, and they are in time order.
    pub values: Vec<(i64, f64)>,
    /// The time of the first value, in Unix seconds.
    pub first: i64,
    /// The seconds from then until the last value has had its turn.
    pub duration: i64,
    /// What the same measure was during the recording.
    pub recorded: RecordedTraffic,
    /// Why its values and the recorded ones may be of unlike units, if they may.
    pub ambiguity: Option<String>,
    /// Whether the user has said how the recorded traffic's clock stands to the recording's.
    pub is_aligned: bool,
}

/// One table of traffic, as it was read.
#[derive(Debug, Clone, Default)]
pub struct TrafficTable {
    /// Each after its Unix seconds, in time order. There is at least one, and none is negative.
    pub values: Vec<(i64, f64)>,
    /// The usual seconds from one row to the next. 0 if there is one row.
    pub step: i64,
    /// If a unit shows that the values are rates, the seconds that they are for.
    pub per_seconds: Option<f64>,
    /// Everything that was skipped or assumed.
    pub notes: Vec<String>,
}

/// The traffic during a recording.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RecordedTraffic {
    /// Its mean, above 0.
    Mean(f64),
    /// Its values from these Unix seconds on, in time order.
    Values(Vec<(i64, f64)>),
}

/// `NAME` or `NAMESPACE/NAME`, in which `*` stands for any text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct NamePattern(glob::Pattern);

impl NamePattern {
    pub(super) fn any() -> Self {
        Self(glob::Pattern::new("*").unwrap_or_default())
    }

    /// As it was written.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Whether it matches the object's name, or its namespace and name.
    pub fn matches(&self, object: &ObjectKey) -> bool {
        if self.as_str().contains('/') {
            self.0.matches(&object.namespaced_name())
        } else {
            self.0.matches(&object.name)
        }
    }
}

impl TryFrom<String> for NamePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        glob::Pattern::new(&text).map(Self).map_err(|error| format!("`{text}` is no pattern: {}", error.msg))
    }
}

impl From<NamePattern> for String {
    fn from(pattern: NamePattern) -> Self {
        pattern.as_str().to_owned()
    }
}
