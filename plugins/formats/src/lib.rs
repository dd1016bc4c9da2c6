//! Reads and writes traces. Linking this crate registers the `simkube` source for experiments.

mod input;
pub mod simkube;
