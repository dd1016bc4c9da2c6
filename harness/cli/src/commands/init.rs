use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use skx_core::Result;

use crate::output::write_new_files;
use crate::status::Status;
use crate::terminal::Terminal;

const FILES: [(&str, &str); 2] = [
    ("experiment.toml", include_str!("../starter/experiment.toml")),
    ("generator.toml", include_str!("../starter/generator.toml")),
];

/// Start a folder with an experiment and a configuration of your own
#[derive(Args)]
#[command(after_help = "Example:\n  skx init my-study && cd my-study && skx run")]
pub struct Init {
    /// The folder, which is made if need be. No file in it is replaced
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

impl Init {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let paths = write_new_files(&self.folder, &FILES)?;
        terminal.show(&json!({ "files": paths }), || {
            format!("Wrote {}. In that folder:\n\n  skx run\n", paths.join(" and "))
        })?;
        Ok(Status::Done)
    }
}
