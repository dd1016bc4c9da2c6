//! Saved `query_range` replies.

mod changes;
mod owners;
mod rates;
mod replicas;
mod reply;
mod requests;
pub mod usage;

pub use self::changes::read;
pub use self::rates::{Step, drop_held_samples, steps};
pub use self::reply::{Series, cluster_prefix, names_a_rate, read_series, sort_series};
