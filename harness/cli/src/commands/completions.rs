use clap::Args;
use clap_complete::Shell;
use serde_json::json;
use skx_core::Result;

use crate::status::Status;
use crate::terminal::Terminal;

/// Print the script that completes skx's commands in a shell
#[derive(Args)]
#[command(after_help = "Example:\n  skx completions bash > ~/.local/share/bash-completion/completions/skx")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut program: clap::Command, terminal: &Terminal) -> Result<Status> {
        let mut bytes = Vec::new();
        clap_complete::generate(self.shell, &mut program, "skx", &mut bytes);
        let script = String::from_utf8_lossy(&bytes);
        terminal.show(&json!({ "script": script }), || script.to_string())?;
        Ok(Status::Done)
    }
}
