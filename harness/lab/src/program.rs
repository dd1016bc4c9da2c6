//! What the lab needs from the program that it is part of.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;
use skx_core::{Comparison, Error, FigureData, NodeSpec, PluginInfo, Result, SourceRequest, Trace, TrafficTable};

use crate::spec::document::Shipped;

/// Nodes, and notes on what their reader left out.
pub type NotedNodes = (Vec<NodeSpec>, Vec<String>);

type NamedTrace<'a> = (String, &'a Trace);

/// The lab reaches plugins through the registry, and all else through this.
#[derive(Debug, Clone, Copy)]
pub struct Program {
    /// The files that are built in.
    pub shipped: Shipped,
    /// The version, the commit if it is known, and the compiler.
    pub version: &'static str,
    /// Adds the plugins of a library to the registry.
    pub load_library: fn(&Path) -> Result<()>,
    /// Holds a plugin to the laws of its trait.
    pub check_plugin: fn(&PluginInfo) -> Result<()>,
    /// Reads nodes from a file that is not TOML.
    pub read_nodes: fn(&Path) -> Result<NotedNodes>,
    /// Finds the files that some paths stand for, or gives a path that is in none of the request's folders.
    pub locate: fn(&[PathBuf], &SourceRequest) -> Result<Vec<PathBuf>, PathBuf>,
    /// Reads from some tables the column that the keys of a scenario's `traffic` describe.
    pub read_series: fn(&[PathBuf], &Value) -> Result<TrafficTable>,
    /// Writes traces, each after its name, as the table of `skx export`.
    pub export: fn(&mut dyn Write, &[NamedTrace<'_>]) -> Result<()>,
    /// Reads from such a table the continuations of a prefix, which last so many seconds.
    pub read_continuations: fn(&Path, &Trace, i64) -> Result<Vec<Trace>>,
    /// Gives the numbers behind a trial's figures.
    pub figure_data: fn(&Comparison<'_>) -> FigureData,
}

/// The running program's file. On Linux it stays the same even if skx is rebuilt during a run.
pub(crate) fn executable() -> Result<PathBuf> {
    let own = Path::new("/proc/self/exe");
    if own.exists() {
        Ok(own.to_owned())
    } else {
        std::env::current_exe().map_err(|error| Error::input("skx's own file", error))
    }
}
