//! Made-up data, on which the studies run when no recorded data is at hand.

mod gpu_pods;
mod usage;
