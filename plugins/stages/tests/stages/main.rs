//! Holds the stages to slow, obvious oracles, and every plugin to the laws of its trait.

mod arrivals;
mod autoscalers;
mod baselines;
mod conformance;
mod context;
mod contraction;
mod expansion;
mod forecasters;
mod load;
mod meaning;
mod rules;
mod support;
mod walking;

use skx_stages as _;
