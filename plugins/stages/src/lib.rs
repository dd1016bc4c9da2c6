//! The built-in stages: one folder a trait, one file a plugin. Linking this crate registers them.

mod actions;
mod contract;
mod ordering;
mod resample;
mod stats;
mod tempo;
mod walk;
mod witness;
