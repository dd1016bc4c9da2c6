use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use skx_cluster::Learned;
use skx_core::{Error, PlacementTask, Progress, Result, Seed};
use skx_lab::{OutputFile, PLACEMENT_SIGNATURE, placement_text};

use super::arguments::trace_files;
use super::inputs::{read_nodes, read_workload};
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// Train the `learned` placement for the sizes of pod in some traces
#[derive(Args)]
#[command(after_help = "Example:\n  skx train recording.sktrace --nodes gpu --seed 7 --out learned.toml\n  \
                        skx replay other.sktrace --nodes gpu --placement learned.toml")]
pub struct Train {
    /// SimKube traces, or folders of them
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// The cluster, as for `skx replay`
    #[arg(long, value_name = "NAME|FILE")]
    nodes: String,
    /// The placement file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Fixes the training
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The steps of gradient descent [default: 3000]
    #[arg(long, value_name = "N")]
    updates: Option<u32>,
}

impl Train {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let traces = trace_files(&self.traces)?;
        let inputs = [&traces[..], &[self.nodes.clone().into()]].concat();
        let file = OutputFile::claim(self.out.clone(), PLACEMENT_SIGNATURE.as_bytes(), &inputs)?;
        let options = self.updates.map_or(json!({}), |updates| json!({ "updates": updates }));
        let learned: Learned = serde_json::from_value(options).map_err(|error| Error::input("--updates", error))?;
        let (nodes, mut sizes) = (read_nodes(&self.nodes, terminal)?, Vec::new());
        let mut told = HashSet::new();
        for path in &traces {
            sizes.extend(read_workload(path, &mut told, terminal)?.0.pods.iter().map(|pod| pod.size));
        }
        if sizes.is_empty() {
            return Err(Error::input(self.traces[0].display(), "it makes no pod, so there is nothing to train on"));
        }
        let task = PlacementTask::new(&nodes, sizes, Seed(self.seed));
        terminal.begin("training", 1);
        file.write_text(&placement_text(&learned.trained(&task)?)?)?;
        let out = self.out.display().to_string();
        terminal.show(&json!({ "file": out, "pod_sizes": task.mix.len(), "seed": self.seed }), || {
            format!("Trained on {} of pod. Use it with --placement {out}\n", counted(task.mix.len(), "size"))
        })?;
        Ok(Status::Done)
    }
}
