//! What the lab needs from the program that it is part of.

use std::path::{Path, PathBuf};

use skx_core::{Comparison, Error, FigureData, NodeSpec, PluginInfo, Result, SourceRequest};

use crate::spec::document::Shipped;

/// Nodes, and notes on what their reader left out.
pub type NotedNodes = (Vec<NodeSpec>, Vec<String>);

/// Values after their times, the files that they are from, and notes on those. The error is a path that was not found.
pub type FoundSeries = Result<(Vec<(i64, f64)>, Vec<PathBuf>, Vec<String>), PathBuf>;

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
    /// Reads the column with one header from the tables at a path, by the times under another.
    pub read_series: fn(PathBuf, &SourceRequest, &str, Option<&str>) -> Result<FoundSeries>,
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
