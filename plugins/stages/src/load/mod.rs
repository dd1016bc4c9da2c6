//! Load models: they draw the demand of the workloads that follow a load.

mod none;
mod shared;
mod traffic;

pub use self::shared::period_of_total;
