//! The built-in metrics, one file a plugin. Linking this crate registers them.

mod activity;
mod autocorrelation;
mod composite;
mod contraction;
mod copied;
mod detection;
mod distance;
mod divergence;
mod forecast;
mod history;
mod likelihood;
mod portrait;
mod reach;
mod shape;

pub use self::activity::{ActionCount, Activity, WorkloadActivity};
#[doc(hidden)]
pub use self::portrait::portray;
