//! The picture of `skx generate --plot`.

use skx_core::Result;

use crate::figures::{self, PodsPanel};

/// How its file begins.
pub const PLOT_SIGNATURE: &str = "<!-- A plot of samples, written by skx. -->\n";

/// The text of an SVG file. `input` says what the input is.
pub fn samples_plot(title: &str, input: &str, panels: &[PodsPanel]) -> Result<String> {
    Ok(format!("{PLOT_SIGNATURE}{}", figures::samples(title, input, panels)?))
}
