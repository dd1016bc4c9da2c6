//! The picture of `skx generate --plot`.

use skx_core::Result;

use crate::figures::{self, SamplesPlot};

/// How its file begins.
pub const PLOT_SIGNATURE: &str = "<!-- A plot of samples, written by skx. -->\n";

/// The text of an SVG file.
pub fn samples_plot(plot: &SamplesPlot) -> Result<String> {
    Ok(format!("{PLOT_SIGNATURE}{}", figures::samples(plot)?))
}
