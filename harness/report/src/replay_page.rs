//! The page of `skx replay`.

use maud::html;
use skx_core::Result;

use crate::figures;
use crate::run_files::{ReportFile, page_with_figures};
use crate::table::{Table, printable};

/// More replays than this are in the table only.
const MAX_CURVES: usize = 24;

/// One replay over time.
#[derive(Debug)]
pub struct LoadCurve {
    /// What was replayed, and on what.
    pub name: String,
    /// How long it lasted.
    pub seconds: f64,
    /// For each of some equal steps: the shares of CPU, memory and GPU in use, and the pods that wait.
    pub steps: Vec<[f64; 4]>,
}

/// A node in a repacking.
#[derive(Debug)]
pub struct NodeBlocks {
    /// Its name.
    pub name: String,
    /// Its pods before the moves.
    pub before: Vec<Block>,
    /// Its pods after them.
    pub after: Vec<Block>,
}

/// A pod on a node.
#[derive(Debug)]
pub struct Block {
    /// Its share of the node's CPU.
    pub cpu: f64,
    /// Its share of the node's memory.
    pub memory: f64,
    /// Whether the plan moves it.
    pub moves: bool,
}

/// The page and its figures. `repacking` has a title, and the nodes that were in use.
pub fn replay_page(
    tables: &[Table],
    curves: &[LoadCurve],
    repacking: Option<(&str, &[NodeBlocks])>,
) -> Result<Vec<ReportFile>> {
    let mut drawn = vec![figures::load(&curves[..curves.len().min(MAX_CURVES)])?];
    drawn.extend(repacking.map(|(title, nodes)| figures::blocks(title, nodes)).transpose()?);
    let body = html! { @for table in tables { p { (printable(&table.title)) } (table.to_html()) } };
    Ok(page_with_figures("skx replay", &body, &drawn))
}
