use std::path::PathBuf;

use crate::cluster::UsageSeries;
use crate::error::Result;
use crate::scenario::Scenario;
use crate::trace::Trace;

/// Supplies the real, or simulated, traces or usage of an experiment's data set.
#[typetag::serde(tag = "type")]
pub trait Source: Send + Sync {
    /// Reads or makes the traces.
    fn load(&self, request: &SourceRequest) -> Result<Recordings>;
}

/// Where a [`Source`] may look.
#[derive(Debug, Clone, Default)]
pub struct SourceRequest {
    /// The folders under which relative paths are tried, in order.
    pub folders: Vec<PathBuf>,
    /// What the runs of a simulation are to be under. Recorded files are as they are.
    pub scenario: Option<Scenario>,
}

/// What a [`Source`] found.
#[derive(Debug)]
pub enum Recordings {
    /// Independent recordings, each of which is cut and scored on its own.
    Traces {
        /// The recordings.
        traces: Vec<Trace>,
        /// One for each, where the files were split into recordings that have names. Otherwise none.
        names: Vec<String>,
        /// The files that they were read from.
        files: Vec<PathBuf>,
        /// What was odd in their files.
        warnings: Vec<String>,
    },
    /// What containers used, which only a [`Study`](crate::Study) can take.
    Usage {
        /// One for each container.
        series: Vec<UsageSeries>,
        /// Whether a simulation made them.
        is_simulated: bool,
        /// The files that they were read from.
        files: Vec<PathBuf>,
    },
    /// This file is in none of the folders.
    Missing(PathBuf),
}
