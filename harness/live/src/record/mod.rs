//! Records namespaces of a running cluster. It only lists and watches.

#[cfg(any(feature = "kubernetes", test))]
mod recording;
#[cfg(feature = "kubernetes")]
mod watch;

use std::path::PathBuf;
use std::time::Duration;

use skx_core::{Result, Trace};

use crate::Log;

/// What to record.
#[derive(Debug, Clone)]
pub struct Recorder {
    /// By default `KUBECONFIG`, `~/.kube/config`, or the pod's own account.
    pub kubeconfig: Option<PathBuf>,
    /// Each makes one trace. `None` is the current one.
    pub contexts: Vec<Option<String>>,
    /// By default each context's own.
    pub namespaces: Vec<String>,
    /// By default until a signal stops it.
    pub duration: Option<Duration>,
}

/// What one context's recording came to.
#[derive(Debug)]
#[non_exhaustive]
pub struct Summary {
    /// As it was last saved.
    pub trace: Trace,
    /// How often a watch could not go on where it had stopped, so that a kind was listed again. What changed in
    /// between is recorded late, and in its last state only.
    pub relistings: usize,
}

impl Recorder {
    /// Records, and hands `save` the whole trace of a context, by its index, about every second and at the end.
    #[cfg(feature = "kubernetes")]
    pub fn run(&self, save: &dyn Fn(usize, &Trace) -> Result<()>, log: &Log) -> Result<Vec<Summary>> {
        crate::crypto_provider();
        crate::runtime::block_on(watch::record(self, save, log))
    }

    /// This build has no Kubernetes client, so it only says that.
    #[cfg(not(feature = "kubernetes"))]
    pub fn run(&self, _: &dyn Fn(usize, &Trace) -> Result<()>, _: &Log) -> Result<Vec<Summary>> {
        Err(skx_core::Error::Input(
            "this skx has no Kubernetes client; install it again with `--features kubernetes`".into(),
        ))
    }
}
