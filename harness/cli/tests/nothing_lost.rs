//! A command that cannot finish leaves the earlier results as they were, and nothing else.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::support::{Background, Output, Sandbox, wait_until};

const GENERATE: &str = "generate in/trace-000.sktrace --samples 3 --out out";

fn all_files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(
            |path| if path.is_dir() { all_files(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() },
        )
        .collect()
}

/// With traces in `out`, a run in `study`, and a page in `page`; and the commands that would change each.
fn with_results() -> (Sandbox, [String; 3]) {
    let sandbox = Sandbox::with_input();
    for line in [
        GENERATE,
        "init study",
        "run study --out study --set seeds=1 --set samples=1",
        "replay in --nodes small --out page",
    ] {
        sandbox.ok(line);
    }
    (sandbox, [format!("{GENERATE} --seed 2"), "report study".into(), "replay in --nodes gpu --out page".into()])
}

/// A limit on the size of files makes a write fail part of the way, as a full disk does.
#[test]
fn a_full_disk_and_a_read_only_folder_harm_nothing() {
    let (sandbox, commands) = with_results();
    // If this process wrote the copy, another test's child could inherit it while it is open, and it would not run.
    Output::of(sandbox.program("cp").args([env!("CARGO_BIN_EXE_skx"), "skx"])).succeeded();
    let state = || ["out", "study", "page"].map(|folder| all_files(&sandbox.path(folder)));
    let before = state();
    for line in &commands {
        let output =
            Output::of(sandbox.program("sh").args(["-c", &format!("trap '' XFSZ; ulimit -f 16; exec ./skx {line}")]));
        assert!(
            output.status == 2 && output.stderr.contains("too large") && state() == before,
            "{line}: {}",
            output.stderr
        );
    }
    let set_mode = |mode| {
        ["", "out", "study", "study/store", "page"]
            .map(|folder| std::fs::set_permissions(sandbox.path(folder), PermissionsExt::from_mode(mode)).unwrap())
    };
    set_mode(0o555);
    let outputs = commands.map(|line| {
        let mut command = sandbox.program("sh");
        // Root may write anywhere.
        if sandbox.path("").metadata().unwrap().uid() == 0 {
            command.uid(65534).gid(65534);
        }
        Output::of(command.args(["-c", &format!("exec ./skx {line}")]))
    });
    set_mode(0o755);
    assert!(
        outputs.iter().all(|output| output.status == 2 && output.stderr.contains("Permission denied"))
            && state() == before
    );
}

#[test]
fn ctrl_c_leaves_the_earlier_traces_and_a_second_writer_is_kept_out() {
    let sandbox = Sandbox::with_input();
    sandbox.ok(GENERATE);
    let before = all_files(&sandbox.path("out"));
    let mut long = Background::start(&mut sandbox.command(&format!("{GENERATE} --duration 10y")));
    wait_until(|| sandbox.files("out").len() > before.len());
    sandbox.fails(&format!("{GENERATE} --seed 2"), 2, &["another skx is using this folder"]);
    Output::of(sandbox.program("sh").args(["-c", &format!("kill -INT {}", long.0.id())])).succeeded();
    assert_eq!(long.0.wait().unwrap().code(), Some(130));
    assert!(all_files(&sandbox.path("out")) == before);
}

#[test]
fn the_next_run_removes_what_a_killed_one_left_but_no_file_that_is_being_written() {
    let sandbox = Sandbox::with_input();
    for signal in ["KILL", "HUP"] {
        sandbox.ok(GENERATE);
        let mut long = Background::start(&mut sandbox.command(&format!("{GENERATE} --duration 10y")));
        wait_until(|| sandbox.files("out").len() > 3);
        // Under `nohup` a hang-up is ignored, so the kill follows it.
        sandbox
            .program("sh")
            .args(["-c", &format!("kill -{signal} {0}; kill -KILL {0}", long.0.id())])
            .output()
            .unwrap();
        long.0.wait().unwrap();
        assert!(sandbox.files("out").len() > 3);
        sandbox.ok(GENERATE);
        assert_eq!(sandbox.files("out").len(), 3);
    }
    let other = skx_lab::OutputFile::claim_new(sandbox.path("out/recording")).unwrap();
    other.write(|_| Ok(sandbox.ok(GENERATE))).unwrap();
    assert_eq!(sandbox.files("out").len(), 4);
}

#[test]
fn a_closed_pipe_is_no_error_and_the_files_are_whole() {
    let sandbox = Sandbox::with_input();
    for line in [GENERATE, "plugin list --markdown", "completions zsh", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status =
            sandbox.command(line).stdout(Stdio::from(writer.try_clone().unwrap())).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{line}");
    }
    sandbox.ok("validate out/trace-000.sktrace out/trace-002.sktrace");
}

#[test]
fn an_input_is_no_output_under_any_name() {
    let sandbox = crate::advise::with_usage();
    sandbox.ok("dsb media --out in");
    std::os::unix::fs::symlink("in", sandbox.path("link")).unwrap();
    let before = sandbox.contents("in");
    for line in [
        "generate in/trace-000.sktrace --out link",
        "advise usage.csv --apply in/trace-000.sktrace --out link/../in/trace-000.sktrace",
        "import csv usage.csv --out ./usage.csv",
    ] {
        sandbox.fails(line, 2, &["also an input"]);
    }
    sandbox.fails("import csv usage.csv --out /dev/null", 2, &["not a plain file"]);
    assert!(sandbox.contents("in") == before);
}
