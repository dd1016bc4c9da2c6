//! Numbers that a stage reports about its own work. An experiment shows each as the score `stage.NAME`.
//!
//! ```
//! skx_core::stage_numbers::add("separators", 1.0);
//! skx_core::stage_numbers::average("separator_states", 12.0);
//! ```

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

static REPORTED: Mutex<BTreeMap<String, Tally>> = Mutex::new(BTreeMap::new());
/// A plugin library has its own copy of this crate, which sends all to the skx that loaded it.
static HOST: OnceLock<Box<Sender>> = OnceLock::new();

type Sender = dyn Fn(&str, Tally) + Send + Sync;

/// What has been reported under one name.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    sum: f64,
    /// How many values are averaged. 0 for a total.
    count: u64,
}

impl Tally {
    pub fn value(self) -> f64 {
        self.sum / self.count.max(1) as f64
    }
}

fn reported() -> MutexGuard<'static, BTreeMap<String, Tally>> {
    REPORTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Adds `amount` to a total over the trial: all its scopes, phases and samples.
pub fn add(name: &str, amount: f64) {
    merge(name, Tally { sum: amount, count: 0 });
}

/// Adds `value` to a mean over the trial.
pub fn average(name: &str, value: f64) {
    merge(name, Tally { sum: value, count: 1 });
}

#[doc(hidden)]
pub fn merge(name: &str, more: Tally) {
    if let Some(send) = HOST.get() {
        return send(name, more);
    }
    let mut all = reported();
    let tally = all.entry(name.to_owned()).or_default();
    (tally.sum, tally.count) = (tally.sum + more.sum, tally.count + more.count);
}

/// All that this process has reported since the last call.
#[doc(hidden)]
pub fn take() -> BTreeMap<String, Tally> {
    std::mem::take(&mut *reported())
}

#[doc(hidden)]
pub fn send_to_host(send: Box<Sender>) {
    _ = HOST.set(send);
}
