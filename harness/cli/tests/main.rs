//! Runs the `skx` binary. The ignored tests need recorded data or real services, which `.ci/run` provides.

mod bad_input;
mod cluster;
mod commands;
mod dask;
mod data;
mod experiments;
mod graphs;
mod kinds;
mod libraries;
mod recorded;
mod replay;
mod replayable;
mod scheduler;
mod store;
mod studies;
mod support;
mod tutorial;
mod viewers;
