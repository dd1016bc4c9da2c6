//! The event loop, and the signals that end it.

use skx_core::{Error, Result};

fn runtime() -> Result<tokio::runtime::Runtime> {
    let built = tokio::runtime::Builder::new_current_thread().enable_all().build();
    built.map_err(|error| Error::input("starting the event loop", error))
}

pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    runtime()?.block_on(work)
}

/// Has another thread call `stop` at Ctrl-C or SIGTERM, which then no longer end the process by themselves.
pub fn on_stop_signal(stop: fn()) -> Result<()> {
    let runtime = runtime()?;
    let stopped = runtime.block_on(async { stop_signal() })?;
    let waiting = std::thread::Builder::new().spawn(move || {
        runtime.block_on(stopped);
        stop();
    });
    waiting.map(drop).map_err(|error| Error::input("listening for signals", error))
}

/// Ends at Ctrl-C, or at the signal with which Kubernetes and systemd stop a process. It listens from this call on.
pub(crate) fn stop_signal() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let listen = |kind| signal(kind).map_err(|error| Error::input("listening for signals", error));
        let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        Ok(async move {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        })
    }
    #[cfg(not(unix))]
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
