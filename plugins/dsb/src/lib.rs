//! Simulated DeathStarBench traces. Linking this crate registers the `dsb` source for experiments.
//!
//! ```
//! use skx_dsb::{Application, Simulation};
//!
//! let mut simulation = Simulation::default();
//! simulation.app = Application::SocialNetwork;
//! let trace = simulation.run(0)?;
//! assert!(trace.is_simulated() && trace.catalog().workloads().count() == 27);
//! # Ok::<(), skx_core::Error>(())
//! ```

mod application;
mod autoscaler;
mod load;
mod simulation;

pub use self::application::Application;
pub use self::load::LoadProfile;
pub use self::simulation::Simulation;
