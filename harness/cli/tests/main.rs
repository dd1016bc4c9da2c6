//! Runs the `skx` binary. The ignored tests need recorded data or real services, which `.ci/run` provides.

mod bad_input;
mod cluster;
mod commands;
mod data;
mod experiments;
mod kinds;
mod recorded;
mod replayable;
mod support;
