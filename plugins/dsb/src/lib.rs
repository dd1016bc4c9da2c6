//! Simulated DeathStarBench traces. Linking this crate registers the `dsb` source for experiments.

mod application;
mod autoscaler;
mod load;
mod simulation;

pub use self::application::Application;
pub use self::load::LoadProfile;
pub use self::simulation::Simulation;
