//! Autoscalers: they turn a workload's demand into replicas.

mod auto;
mod empirical;
mod hpa;

pub use self::hpa::follow;
