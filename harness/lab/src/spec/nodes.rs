//! A cluster's nodes: from a TOML file of pools, or from a format that the program reads.

use std::path::{Path, PathBuf};

use serde_json::Value;
use skx_core::{Amounts, Error, Mistake, NodeSpec, NonNegative, Resource, Result, SettingsReader};

use super::diagnostic::{self, into_error};
use super::document::Document;
use crate::program::{NotedNodes, Program};

/// The nodes of a shipped cluster or of a file, and notes on what was left out.
pub fn open_nodes(name: &str, program: &Program) -> Result<NotedNodes> {
    let path = Path::new(name);
    if !is_shipped(name, program)
        && path.exists()
        && path.extension().is_none_or(|ending| !ending.eq_ignore_ascii_case("toml"))
    {
        return (program.read_nodes)(path);
    }
    let document = Document::open(name, None, "cluster", program.shipped.clusters)?;
    let mut reader = SettingsReader::new(document.value.clone());
    reader.require(&["nodes"]);
    let pools = reader.list("nodes", read_pool);
    if let Some(unpriced) = pools.as_deref().and_then(lacks_its_price) {
        reader.refuse(
            &["nodes"],
            format!("`{unpriced}` has no `price`, though other pools have, so a cost would be too low"),
        );
    }
    let mut pools = reader
        .finish(|| pools)
        .map_err(|mistakes| into_error(diagnostic::locate(&mistakes, |path| document.place(path))))?;
    let total = pools.iter().map(|(_, count)| *count as usize).sum::<usize>();
    if !(1..=NodeSpec::MAX_NODES).contains(&total) {
        return Err(Error::input(
            &document.label,
            format!("it has {total} nodes, and needs from 1 to {}", NodeSpec::MAX_NODES),
        ));
    }
    // A summary tells pools apart by their names.
    for index in 1..pools.len() {
        if pools[..index].iter().any(|(earlier, _)| earlier.name == pools[index].0.name) {
            pools[index].0.pool = Some(format!("{} (pool {})", pools[index].0.name, index + 1));
        }
    }
    let numbered = |(pool, count): (NodeSpec, u32)| {
        (0..count).map(move |number| {
            let mut node = pool.clone();
            node.name = format!("{}-{number}", pool.name);
            node
        })
    };
    Ok((pools.into_iter().flat_map(numbered).collect(), Vec::new()))
}

fn lacks_its_price(pools: &[(NodeSpec, u32)]) -> Option<&str> {
    let unpriced = pools.iter().find(|(pool, _)| pool.price_micros.is_none())?;
    pools.iter().any(|(pool, _)| pool.price_micros.is_some()).then_some(&unpriced.0.name)
}

fn is_shipped(name: &str, program: &Program) -> bool {
    program.shipped.clusters.iter().any(|(known, _)| *known == name)
}

/// Where a data set's `nodes` are.
pub(crate) enum NodesPlace {
    /// A name, which may be wrong.
    Shipped,
    File(PathBuf),
    Missing,
}

pub(crate) fn locate(name: &str, folders: &[PathBuf], program: &Program) -> NodesPlace {
    match folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file()) {
        _ if is_shipped(name, program) => NodesPlace::Shipped,
        Some(path) => NodesPlace::File(path),
        None if name.contains(['/', '\\', '.']) => NodesPlace::Missing,
        None => NodesPlace::Shipped,
    }
}

fn read_pool(index: usize, entry: Value) -> Result<(NodeSpec, u32), Vec<Mistake>> {
    let mut reader = SettingsReader::new(entry);
    reader.require(&["cpu", "memory"]);
    let name = reader.value("name").unwrap_or_else(|| format!("pool{index}"));
    let price: Option<NonNegative> = reader.value("price");
    let (count, max_pods) =
        (reader.value("count").unwrap_or(1), reader.value("pods").unwrap_or(NodeSpec::USUAL_MAX_PODS));
    let capacity = Amounts::from_fn(|resource: Resource| {
        let key = skx_core::Measure::from(resource).name();
        reader
            .with(key, |value| resource.parse_value(&value).map_err(|cause| vec![Mistake::at(&[], cause)]))
            .unwrap_or(0)
    });
    if (1..1 << 20).contains(&capacity.memory) {
        reader.refuse(&["memory"], "a bare number is bytes; write a quantity such as \"64Gi\"");
    }
    reader.finish(|| Some(()))?;
    let mut node = NodeSpec::new(&name, capacity).map_err(|cause| vec![Mistake::at(&[], cause)])?;
    (node.max_pods, node.pool) = (max_pods, Some(name));
    node.price_micros = price.map(|price| (price.0 * 1e6).round() as u64);
    Ok((node, count))
}
