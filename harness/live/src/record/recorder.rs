//! What a recording is asked for, and what it gives.

use std::path::PathBuf;
use std::time::Duration;

use skx_core::Trace;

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
pub struct Summary {
    /// As it was last saved.
    pub trace: Trace,
    /// How often a watch could not go on where it had stopped, so that a kind was listed again. What changed in
    /// between is recorded late, and in its last state only.
    pub relistings: usize,
}
