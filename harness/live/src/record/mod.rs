//! Records namespaces of a running cluster. It only lists and watches.

#[cfg(any(feature = "kubernetes", test))]
mod live_requests;
mod recorder;
#[cfg(any(feature = "kubernetes", test))]
mod recording;
#[cfg(feature = "kubernetes")]
mod watch;

use skx_core::{Result, Trace};

pub use self::recorder::{Recorder, Summary};
use crate::Log;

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
