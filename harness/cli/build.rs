//! Records the commit and the compiler, which a run's manifest needs for the run to be repeated.

use std::path::Path;
use std::process::Command;

fn output_of(command: &mut Command) -> Option<String> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    println!("cargo::rerun-if-changed=harness/cli/build.rs");
    if Path::new(".git/logs/HEAD").exists() {
        println!("cargo::rerun-if-changed=.git/logs/HEAD");
    }
    // Outside a checkout, git would describe whatever repository the folder happens to be in.
    let in_checkout = Path::new(".git").exists();
    let commit =
        in_checkout.then(|| output_of(Command::new("git").args(["rev-parse", "--short=12", "HEAD"]))).flatten();
    let compiler = output_of(Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into())).arg("--version"));
    let compiler = compiler.map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" "));
    let parts: Vec<String> = commit.map(|commit| format!("commit {commit}")).into_iter().chain(compiler).collect();
    println!("cargo::rustc-env=SKX_BUILT_FROM={}", parts.join(", "));
}
