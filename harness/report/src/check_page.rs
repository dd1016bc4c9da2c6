//! The page of `skx check`.

use maud::html;
use skx_core::{FigureData, Result};

use crate::figures;
use crate::run_files::{ReportFile, page_with_figures};
use crate::table::{Table, printable};

/// More held-back parts than this are in the scores only.
const MAX_PANELS: usize = 39;

/// The page and its figures. `verdict` has lists of sentences, each under its heading.
pub fn check_page(
    verdict: &[(String, &[String])],
    table: &Table,
    parts: &[(&str, &FigureData)],
) -> Result<Vec<ReportFile>> {
    let drawn = figures::dated_tails("What really happened, over the samples", &parts[..parts.len().min(MAX_PANELS)])?;
    let body = html! {
        @for (heading, sentences) in verdict {
            p { strong { (printable(heading)) } }
            ul.answer { @for sentence in *sentences { li { (printable(sentence)) } } }
        }
        p { (printable(&table.title)) }
        (table.to_html())
    };
    Ok(page_with_figures("skx check", &body, &drawn))
}
