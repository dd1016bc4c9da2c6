//! Load models: they draw the demand of the workloads that follow a load.

mod growth;
mod none;
mod shared;
mod swings;
mod traffic;

pub use self::shared::period_of_total;
