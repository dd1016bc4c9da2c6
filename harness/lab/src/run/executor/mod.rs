//! Where worker processes run.

mod dask;
mod local;

use std::sync::Arc;

use skx_core::Result;

pub use self::dask::Dask;
pub use self::local::Local;
use crate::digest::{HashedFile, sha256};
use crate::run::trial::Folders;
use crate::run::worker::{Request, Work};
use crate::spec::limits::Limits;

/// Runs jobs, several at a time.
pub trait Executor {
    /// How many jobs it should have at once.
    fn capacity(&self) -> usize;

    /// Starts a job.
    fn submit(&mut self, id: usize, job: &Job) -> Result<()>;

    /// Waits for any job to end. An error is the executor's own, and ends the run.
    fn wait(&mut self) -> Result<(usize, Exit)>;
}

/// All that one worker process is given.
#[derive(Debug, Clone)]
pub struct Job {
    pub(crate) request: Request,
    pub(crate) input: Arc<Input>,
    pub(crate) libraries: Vec<HashedFile>,
}

impl Job {
    pub(crate) fn new(work: Work, limits: Limits, input: Arc<Input>, libraries: Vec<HashedFile>) -> Self {
        let hashes = libraries.iter().map(|library| library.sha256.clone()).collect();
        Self {
            request: Request {
                work,
                limits,
                libraries: hashes,
                input_bytes: input.bytes.len(),
                folders: Folders::default(),
            },
            input,
            libraries,
        }
    }
}

/// An encoded prefix and tail.
#[derive(Debug)]
pub(crate) struct Input {
    pub bytes: Vec<u8>,
    pub sha256: String,
}

impl Input {
    pub fn new(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { sha256: sha256(&bytes), bytes })
    }
}

/// How a worker process ended.
#[derive(Debug, serde::Deserialize)]
pub struct Exit {
    /// Its exit status, or the negated number of the signal that ended it.
    pub(crate) code: i32,
    pub(crate) reply: Option<String>,
}
