//! The parts of skx that talk to a running cluster.
//!
//! This crate is a part of the `skx` binary, and offers no interface: any release may change it.

mod crypto;
mod record;
mod runtime;
mod webhook;

pub use self::crypto::crypto_provider;
pub use self::record::{Recorder, Summary};
pub use self::runtime::on_stop_signal;
pub use self::webhook::{Reviewer, Webhook};

/// Where a long-running command says what happens.
pub type Log = std::sync::Arc<dyn Fn(&str) + Send + Sync>;
