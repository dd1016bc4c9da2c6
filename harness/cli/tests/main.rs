//! Runs the `skx` binary. The ignored tests need recorded data or real services, which `.ci/run` provides.

mod advise;
mod bad_input;
mod cgroups;
mod cluster;
mod commands;
mod dask;
mod data;
mod diagnose;
mod experiments;
mod graphs;
mod kinds;
mod libraries;
mod record;
mod recorded;
mod replay;
mod replayable;
mod scheduler;
mod store;
mod studies;
mod support;
mod tutorial;
mod viewers;
mod webhook;
