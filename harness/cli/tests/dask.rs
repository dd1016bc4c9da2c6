//! Runs on a real Dask cluster, on loopback.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::experiments::with_experiment;
use crate::support::{Background, Output, Sandbox, wait_until};

fn start_dask(place: &Sandbox, program: &str, arguments: &str) -> std::process::Command {
    let mut command = place.program(program);
    command.args(arguments.split(' ')).args([
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]);
    command.env("TMPDIR", place.path("")).stderr(Stdio::null());
    command
}

/// Also gives its address.
fn start_scheduler(place: &Sandbox) -> (Background, String) {
    let scheduler =
        Background::start(&mut start_dask(place, "dask", "scheduler --port 0 --scheduler-file scheduler.json"));
    let details =
        || serde_json::from_slice::<serde_json::Value>(&std::fs::read(place.path("scheduler.json")).ok()?).ok();
    wait_until(|| details().is_some());
    (scheduler, details().unwrap()["address"].as_str().unwrap().to_owned())
}

fn await_workers(place: &Sandbox, address: &str, count: usize) {
    let script = format!("from distributed import Client; Client('{address}').wait_for_workers({count}, timeout=180)");
    Output::of(place.program("python3").args(["-c", &script])).succeeded();
}

#[test]
#[ignore = "needs Dask, also on another version of Python"]
fn a_worker_on_another_python_is_named_whenever_it_joins() {
    let (sandbox, other) = (with_experiment(0), std::env::var("SKX_OTHER_DASK").expect("SKX_OTHER_DASK is not set"));
    let (_scheduler, address) = start_scheduler(&sandbox);
    let run = format!("run lab/small.toml --executor dask --scheduler {address}");
    let mut early = Background::start(sandbox.command(&run).stderr(Stdio::piped()));
    let mut told = BufReader::new(early.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(told.any(|line| line.contains("no worker yet")));
    let _worker = Background::start(&mut start_dask(&sandbox, &other, &format!("worker {address} --nthreads 1")));
    assert!(told.any(|line| line.contains("runs Python 3.")) && early.0.wait().unwrap().code() == Some(2));
    await_workers(&sandbox, &address, 1);
    sandbox.fails(&run, 2, &["runs Python 3.", "set SKX_PYTHON"]);
}

#[test]
#[ignore = "needs Dask"]
fn two_workers_give_the_local_results_though_one_is_killed() {
    let (sandbox, cluster) = (with_experiment(0).with_library(), Sandbox::new());
    sandbox.write("lab/small.toml", sandbox.read("lab/small.toml").replace("\"random\"", "\"example-ordering\""));
    let run = "run lab/small.toml --plugin example.so --set seeds=20";
    sandbox.ok(&format!("{run} --out local"));

    let (_scheduler, address) = start_scheduler(&cluster);
    let places = [Sandbox::new(), Sandbox::new()];
    let mut workers = Vec::new();
    for place in &places {
        Output::of(place.program("cp").args([env!("CARGO_BIN_EXE_skx"), "skx"])).succeeded();
        let mut command = start_dask(place, "dask", &format!("worker {address} --nthreads 1 --no-nanny"));
        workers.push(Background::start(command.env("SKX_BINARY", place.path("skx"))));
    }

    await_workers(&cluster, &address, 2);

    let on_dask = format!("{run} --out dask --executor dask --scheduler {address}");
    let mut driver = Background::start(&mut sandbox.command(&on_dask));
    // A worker has a folder for as long as it has a trial.
    let is_busy = |place: &Sandbox| {
        place.files("").iter().any(|file| file.file_name().unwrap().to_string_lossy().starts_with("skx-"))
    };
    wait_until(|| is_busy(&places[1]));
    wait_until(|| sandbox.stored("dask") >= 10 && is_busy(&places[0]));
    drop(workers.remove(0));
    assert!(sandbox.stored("dask") < 90, "the run was over before the worker was killed");
    assert!(driver.0.wait().unwrap().success());
    assert_eq!(sandbox.read("dask/results.csv"), sandbox.read("local/results.csv"));

    // This build is nowhere on the cluster: its file is gone by the time that a worker looks.
    let script = format!(
        "cp '{}' other; echo >> other; exec 3< other; rm other; /proc/self/fd/3 {on_dask}",
        env!("CARGO_BIN_EXE_skx")
    );
    let refused = Output::of(sandbox.program("sh").args(["-c", &script]));
    assert!(refused.status == 2 && refused.stderr.contains("is another build of skx"), "{}", refused.stderr);
}

#[test]
fn only_dask_needs_python() {
    let sandbox = with_experiment(0);
    let without_python = |line: &str| Output::of(sandbox.command(line).env("PATH", "").env_remove("SKX_PYTHON"));
    let refused = without_python("run lab/small.toml --executor dask");
    assert!(refused.status == 2 && refused.stderr.contains("--executor dask: python3: "), "{}", refused.stderr);
    without_python("run lab/small.toml").succeeded();
}
