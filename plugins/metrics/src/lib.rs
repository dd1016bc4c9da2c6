//! The built-in metrics, one file a plugin. Linking this crate registers them.
//!
//! ```
//! use skx_core::{Comparison, Metric, Score, build_plugin, fixtures};
//! use skx_metrics as _;
//!
//! let real = fixtures::replica_trace(&[("web", &[(0, 2), (100, 5)])], 600)?;
//! let still = fixtures::replica_trace(&[("web", &[(0, 2)])], 600)?;
//! let forecast = build_plugin::<dyn Metric>(&"forecast".into()).unwrap();
//!
//! // Samples in which nothing changes are what `forecast` measures against.
//! let scores = forecast.score(&Comparison::new(&real, &[still.clone(), still]));
//! assert_eq!(scores[0], Score::new("forecast", Ok(1.0)));
//! # Ok::<(), skx_core::Error>(())
//! ```

mod activity;
mod arrivals;
mod autocorrelation;
mod composite;
mod contraction;
mod copied;
mod coupling;
mod detection;
mod distance;
mod divergence;
mod echo;
mod ensemble;
mod figure_data;
mod forecast;
mod history;
mod invented;
mod level;
mod likelihood;
mod peak;
mod provisioning;
mod reach;
mod shape;
mod total;

pub use self::activity::{ActionCount, Activity, WorkloadActivity};
pub use self::arrivals::ArrivalActivity;
pub use self::{divergence::departures, figure_data::figure_data, history::compared_workloads, peak::share_above_peak};
