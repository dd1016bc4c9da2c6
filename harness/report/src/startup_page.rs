//! The page of `skx diagnose startup`.

use maud::html;
use skx_core::Result;

use crate::figures;
use crate::run_files::{ReportFile, page_with_figures};
use crate::table::Table;

/// One pod's timeline.
#[derive(Debug)]
pub struct StartupBar {
    /// The pod.
    pub name: String,
    /// Each stretch: the index of its phase, and its start and end in seconds from the pod's creation.
    pub spans: Vec<(usize, i64, i64)>,
}

/// The distribution of latencies.
#[derive(Debug)]
pub struct StartupDensity {
    /// Each bin's start and end in seconds, and its density.
    pub bins: Vec<(i64, i64, f64)>,
    /// Where the slow pods begin.
    pub slow_after: f64,
}

/// The page and its figures.
pub fn startup_page(
    table: &Table,
    phases: [&str; 5],
    bars: &[StartupBar],
    density: &StartupDensity,
) -> Result<Vec<ReportFile>> {
    let drawn: Vec<_> =
        [Some(figures::timelines(phases, bars)?), figures::density(density)?].into_iter().flatten().collect();
    Ok(page_with_figures("skx diagnose startup", &html! { p { (table.title) } (table.to_html()) }, &drawn))
}
