//! Reads the files that several commands take, and shows what their readers noticed.

use std::path::Path;

use skx_cluster::Workload;
use skx_core::{NodeSpec, Result, Trace};
use skx_formats::simkube;

use crate::program::PROGRAM;
use crate::terminal::Terminal;

/// Reads a trace, and shows its warnings.
pub fn read_trace(path: &Path, terminal: &Terminal) -> Result<Trace> {
    let reading = simkube::read(path)?;
    reading.warnings().for_each(|finding| terminal.warn(format!("{}: {finding}", path.display())));
    Ok(reading.trace)
}

/// The pods of a trace, and whether it is simulated.
pub fn read_workload(path: &Path, terminal: &Terminal) -> Result<(Workload, bool)> {
    let trace = read_trace(path, terminal)?;
    let workload = Workload::of_trace(&trace).map_err(|error| error.within(path.display()))?;
    workload.notes.iter().for_each(|note| terminal.note(format!("{}: {note}", path.display())));
    Ok((workload, trace.is_simulated()))
}

pub fn read_nodes(name: &str, terminal: &Terminal) -> Result<Vec<NodeSpec>> {
    let (nodes, notes) = skx_lab::open_nodes(name, &PROGRAM)?;
    notes.iter().for_each(|note| terminal.note(format!("{name}: {note}")));
    Ok(nodes)
}
