//! From an experiment to stored trials.

pub mod children;
pub mod exchange;
pub mod executor;
pub mod loading;
pub mod manifest;
pub mod plan;
pub mod schedule;
pub mod store;
pub mod trial;
pub mod worker;
