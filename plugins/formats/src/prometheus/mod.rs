//! Saved `query_range` replies.

mod changes;
mod reply;
pub mod usage;

pub use self::changes::read;
pub use self::reply::{Series, each_series, names_a_rate};
