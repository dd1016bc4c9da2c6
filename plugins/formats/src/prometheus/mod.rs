//! Saved `query_range` replies.

mod batch;
mod changes;
mod coverage;
mod hpas;
mod owners;
mod queries;
mod rates;
mod replicas;
mod reply;
mod requests;
pub mod usage;

pub use self::changes::read;
pub use self::queries::{Query, queries};
pub use self::rates::{Step, drop_held_samples, steps};
pub use self::reply::{Series, cluster_prefix, names_a_rate, read_series, sort_series};
