//! Arrival models: they draw Jobs, CronJobs and bare Pods.

mod batches;
mod bins;
mod lifetimes;
mod patterns;
mod replay;
mod resample;
