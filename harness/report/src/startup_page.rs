//! The page of `skx diagnose startup`.

use maud::html;
use skx_core::Result;

use crate::figures::{self, StartupBar, StartupDensity};
use crate::run_files::{ReportFile, page_with_figures};
use crate::table::Table;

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
