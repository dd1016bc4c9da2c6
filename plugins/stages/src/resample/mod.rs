//! The baselines of the realism tables. They change replicas only.

mod block_bootstrap;
mod last_window;
mod other_runs;
mod pooled_steps;
mod seasonal_naive;
mod steps;
