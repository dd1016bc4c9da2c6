//! Turns a panic into an error, since it must not unwind across the C interface.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use skx_core::{Error, Result, catching};

thread_local! {
    static LAST_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Has a panic's place go into its error, and not to stderr unless `RUST_BACKTRACE` asks. A library has a panic hook
/// of its own, so this leaves the host's alone.
pub fn report_panics_as_errors() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        LAST_PLACE.set(panic.location().map(ToString::to_string));
        if std::env::var_os("RUST_BACKTRACE").is_some_and(|wanted| wanted != "0") {
            usual(panic);
        }
    }));
}

pub(crate) fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(|| catching(work))).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let place = LAST_PLACE.take().map(|place| format!(" at {place}")).unwrap_or_default();
        Err(Error::Plugin(format!("it panicked{place}: {}", message.unwrap_or("no message"))))
    })
}
