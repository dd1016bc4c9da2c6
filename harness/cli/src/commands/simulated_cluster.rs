//! What the cluster that will replay a trace has, and what is left out of the trace for what it lacks.

use clap::Args;
use serde_json::json;
use skx_core::Catalog;
use skx_formats::simkube::{self, Provision, Removal};

use super::arguments::by_name;
use crate::terminal::{Terminal, counted};

#[derive(Args)]
pub struct SimulatedCluster {
    /// What you have added to the simulated cluster, so that pods may name it: priority-classes, runtime-classes,
    /// schedulers or storage
    #[arg(long = "cluster-has", value_name = "WHAT", value_delimiter = ',', value_parser = by_name::<Provision>)]
    pub provided: Vec<Provision>,
}

impl SimulatedCluster {
    pub fn warn_about_removals(&self, catalog: &Catalog, terminal: &Terminal) {
        let missing = simkube::missing_references(catalog);
        if let Some(first) = missing.first() {
            let count = counted(missing.len(), "object");
            terminal.warn(format!(
                "pods refer to {count} that the input lacks, such as {first}; the output leaves those references out"
            ));
        }
        for Removal { cause, unless, objects, .. } in simkube::removals(catalog, &self.provided) {
            let others = match objects.len() - 1 {
                0 => String::new(),
                count => format!(", here and in {}", counted(count, "other object")),
            };
            let remedy =
                json!(unless).as_str().map(|name| format!("; --cluster-has {name} keeps it")).unwrap_or_default();
            terminal.warn(format!("{} {cause}. The output leaves that out{others}{remedy}", objects[0]));
        }
    }
}
