//! What containers really used, as against what they asked for.

use serde::{Deserialize, Serialize};

/// A value at one time.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct UsageSample {
    /// Unix seconds.
    pub time: i64,
    /// Finite, and not below 0.
    pub value: f64,
}

/// One container's usage. Each list is in time order, with no time twice, and may be empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageSeries {
    /// Tells it from every other container.
    pub container: String,
    /// What it runs, if that is known.
    pub image: Option<String>,
    /// In cores.
    pub cpu: Vec<UsageSample>,
    /// In bytes.
    pub memory: Vec<UsageSample>,
    /// In bytes.
    pub disk: Vec<UsageSample>,
}

impl UsageSeries {
    /// A container with no samples yet.
    pub fn new(container: impl Into<String>, image: Option<String>) -> Self {
        Self { container: container.into(), image, ..Self::default() }
    }
}
