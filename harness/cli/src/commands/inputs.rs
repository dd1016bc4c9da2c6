//! Reads the files that several commands take, and shows what their readers noticed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use skx_cluster::Workload;
use skx_core::{Error, NodeSpec, Result, Trace};
use skx_formats::simkube;

use super::arguments::trace_files;
use crate::program::PROGRAM;
use crate::terminal::Terminal;

/// Reads a trace, or the only one in a folder, and shows its warnings.
pub fn read_trace(path: &Path, terminal: &Terminal) -> Result<Trace> {
    let files = trace_files(&[path.to_owned()])?;
    let [path] = &files[..] else {
        let cause =
            format!("this folder has {} traces, and one is needed here, such as {}", files.len(), files[0].display());
        return Err(Error::input(path.display(), cause));
    };
    let reading = simkube::read(path)?;
    reading.warnings().for_each(|finding| terminal.warn(format!("{}: {finding}", path.display())));
    Ok(reading.trace)
}

/// Reads each trace, and each in a folder.
pub fn read_traces(paths: &[PathBuf], terminal: &Terminal) -> Result<Vec<Trace>> {
    trace_files(paths)?.iter().map(|path| read_trace(path, terminal)).collect()
}

/// The pods of a trace, and whether it is simulated. `told` has the notes that have been shown.
pub fn read_workload(path: &Path, told: &mut HashSet<String>, terminal: &Terminal) -> Result<(Workload, bool)> {
    let trace = read_trace(path, terminal)?;
    let workload = Workload::of_trace(&trace).map_err(|error| error.within(path.display()))?;
    // Samples of one recording all have the same notes.
    for note in workload.notes.iter().filter(|note| told.insert((*note).clone())) {
        terminal.note(format!("{}: {note}", path.display()));
    }
    Ok((workload, trace.is_simulated()))
}

pub fn read_nodes(name: &str, terminal: &Terminal) -> Result<Vec<NodeSpec>> {
    let (nodes, notes) = skx_lab::open_nodes(name, &PROGRAM)?;
    notes.iter().for_each(|note| terminal.note(format!("{name}: {note}")));
    Ok(nodes)
}
