//! Holds the stages to slow, obvious oracles, and every plugin to the laws of its trait.

mod conformance;
mod contraction;
mod expansion;
mod support;
mod walking;

use skx_stages as _;
