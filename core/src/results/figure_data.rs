//! The numbers behind the figures of one comparison. A result store keeps them in place of the samples.

use serde::{Deserialize, Serialize};

use crate::trace::Measure;

/// What real and synthetic replicas looked like.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FigureData {
    /// The total of replicas before the cut, at times in seconds up to 0. Empty without a prefix.
    pub prefix: Vec<(f64, f64)>,
    /// The totals after the cut.
    pub band: Vec<Band>,
    /// The time at which the real total left the band, as the `divergence` metric finds it.
    pub divergence: Option<f64>,
    /// Distributions of the changes.
    pub histograms: Vec<Histogram>,
    /// The Unix seconds of time 0.
    #[serde(default)]
    pub start: i64,
    /// The totals of what is requested, in cores, Gi and GPUs. These have no histograms.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<(Measure, FigureData)>,
    /// The workloads whose real replicas are furthest from their own bands, the worst first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workloads: Vec<Departure>,
}

/// Where one workload's real replicas leave the band of its own in the samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    /// Its namespace and name.
    pub workload: String,
    /// The seconds until it does so for some time, if it ever does.
    pub divergence: Option<f64>,
    /// At each time of the band, the replicas by which it is above that, or below if negative.
    pub beyond: Vec<f32>,
}

/// The total of replicas at one time.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Band {
    /// Seconds since the cut.
    pub time: f64,
    /// In the real trace.
    pub real: f64,
    /// The low end of the samples' 90% band.
    pub low: f64,
    /// Their median.
    pub median: f64,
    /// Its high end.
    pub high: f64,
}

/// One quantity, counted in the real trace and in all samples together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    /// What is counted.
    pub name: String,
    /// Each bin's label, its real count, and its synthetic count.
    pub bins: Vec<(String, u64, u64)>,
}
