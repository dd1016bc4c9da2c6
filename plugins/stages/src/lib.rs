//! The built-in stages: one folder a trait, one file a plugin. Linking this crate registers them.
//!
//! ```
//! use skx_core::{BuildOptions, Config, Length, Model, Origin, Seconds, Seed, Trace, fixtures};
//! use skx_stages as _;
//!
//! let settings = serde_json::json!({
//!     "scope": "workload", "stats": "frequency", "actions": "observed", "ordering": "min-fill", "contract": "exact",
//!     "walker": "markov", "load": "shared", "autoscaler": "auto", "arrivals": "patterns",
//! });
//! let config = Config::from_settings(settings).unwrap();
//! let trace = fixtures::replica_trace(&[("web", &[(0, 2), (100, 5), (400, 2)])], 600)?;
//! let model = Model::build(vec![trace], config.into(), BuildOptions::new(Origin::FirstState, Seed(1)))?;
//!
//! let day = Trace::collect(&model.sample(0, Length::Duration(Seconds(86_400)))?)?;
//! assert!(day.duration() == 86_400 && !day.later_changes().is_empty());
//! # Ok::<(), skx_core::Error>(())
//! ```

mod actions;
mod arrivals;
mod autoscaler;
mod contract;
mod forecaster;
mod grid_series;
mod load;
mod measured;
mod ordering;
mod request_history;
mod resample;
mod runs;
mod scale_down;
mod stats;
mod time_scales;
mod walk;
mod witness;

pub use self::measured::{Reproduction, reproductions};
