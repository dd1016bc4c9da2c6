//! A plugin library: the plugins that `skx plugin new` starts from, one that fails on request, and one that wraps another.

#[path = "../../sdk/templates/actions.rs"]
mod actions;
#[path = "../../sdk/templates/arrivals.rs"]
mod arrivals;
#[path = "../../sdk/templates/autoscaler.rs"]
mod autoscaler;
#[path = "../../sdk/templates/contract.rs"]
mod contract;
mod faulty;
#[path = "../../sdk/templates/load.rs"]
mod load;
#[path = "../../sdk/templates/metric.rs"]
mod metric;
#[path = "../../sdk/templates/ordering.rs"]
mod ordering;
#[path = "../../sdk/templates/placement.rs"]
mod placement;
#[path = "../../sdk/templates/resampler.rs"]
mod resampler;
#[path = "../../sdk/templates/stats.rs"]
mod stats;
#[path = "../../sdk/templates/walker.rs"]
mod walker;
mod wrapping;

skx_sdk::export!();
