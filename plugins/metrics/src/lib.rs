//! The built-in metrics, one file a plugin. Linking this crate registers them.

mod activity;
mod composite;
mod contraction;
mod copied;
mod distance;
mod divergence;
mod forecast;
mod history;
mod shape;

pub use self::activity::{ActionCount, Activity, WorkloadActivity};
