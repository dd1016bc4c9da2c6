//! The result store: what a rerun does, and what survives.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::experiments::with_experiment;
use crate::support::{Background, Sandbox, wait_until};

const RUN: &str = "run lab/small.toml --out out";
const TABLES: [&str; 3] = ["results.csv", "table.md", "table.tex"];

fn tables(sandbox: &Sandbox, folder: &str) -> [String; 3] {
    TABLES.map(|name| sandbox.read(&format!("{folder}/{name}")))
}

/// How many trials ran, and how many came from the store.
fn counts(sandbox: &Sandbox, options: &str) -> Value {
    let trials = &sandbox.json(&format!("{RUN} {options}"))["trials"];
    json!([trials["ran"], trials["stored"]])
}

#[test]
fn a_rerun_does_only_what_is_missing() {
    let sandbox = with_experiment(0);
    assert_eq!(sandbox.json(&format!("{RUN} --dry-run"))["missing"], 15);
    assert!(!sandbox.path("out").exists());
    assert_eq!(counts(&sandbox, ""), json!([15, 0]));
    let first = tables(&sandbox, "out");
    assert_eq!(counts(&sandbox, "--set seeds=4"), json!([5, 15]));
    assert_eq!(counts(&sandbox, "--set columns=['shape'] --set time_limit=1h"), json!([0, 15]));
    for change in ["samples=3", "walker=markov", "cuts=[0.6]", "metrics=['shape']"] {
        assert_eq!(counts(&sandbox, &format!("--set {change}")), json!([15, 0]), "{change}");
    }
    assert_eq!(counts(&sandbox, "--fresh"), json!([15, 0]));
    assert_eq!((sandbox.stored("out"), tables(&sandbox, "out")), (15, first.clone()));

    let entries: Vec<_> = sandbox.files("out/store").into_iter().filter(|file| file.extension().is_some()).collect();
    std::fs::write(&entries[0], "{\"key\":").unwrap();
    sandbox.fails("report out", 2, &["missing or damaged"]);
    std::fs::copy(&entries[1], &entries[0]).unwrap();
    sandbox.fails("report out", 2, &["missing or damaged"]);
    assert_eq!((counts(&sandbox, ""), tables(&sandbox, "out")), (json!([1, 14]), first));
    sandbox.write("lab/real.json", with_experiment(1).read("lab/real.json"));
    assert_eq!(counts(&sandbox, ""), json!([15, 0]));
}

#[test]
fn damage_is_named_and_the_next_run_mends_it() {
    let sandbox = with_experiment(0);
    sandbox.ok(RUN);
    let first = tables(&sandbox, "out");
    let mends = |options: &str, warning: &str, ran: &str| {
        let output = sandbox.ok(&format!("{RUN} {options}"));
        assert!(output.stderr.contains(warning) && output.stdout.contains(ran), "{}{}", output.stdout, output.stderr);
        assert_eq!(tables(&sandbox, "out"), first);
    };
    for (options, ran) in [("", "Ran 0"), ("--fresh", "Ran 15")] {
        sandbox.write("out/store/format", "");
        mends(options, "out/store/format was damaged", ran);
    }
    sandbox.write("out/store/format", "l\n");
    sandbox.fails(RUN, 2, &["out/store/format: it is damaged", "put 1 there"]);
    sandbox.write("out/store/format", "1\n");

    sandbox.write("out/manifest.json", "");
    sandbox.fails("report out", 2, &["out/manifest.json: it is damaged", "`skx run` writes it again"]);
    mends("", "", "Ran 0");

    let entry = sandbox.files("out/store").into_iter().find(|file| file.extension().is_some()).unwrap();
    let mut text = std::fs::read(&entry).unwrap();
    let scores = text.windows(8).position(|word| word == b"\"scores\"").unwrap();
    let digit = scores + text[scores..].iter().position(u8::is_ascii_digit).unwrap();
    text[digit] = if text[digit] == b'7' { b'8' } else { b'7' };
    std::fs::write(&entry, text).unwrap();
    let name = entry.file_name().unwrap().to_str().unwrap();
    sandbox.fails("report out", 2, &[name, "damaged"]);
    mends("", &format!("{name} is damaged"), "Ran 1 trial");
}

#[test]
#[cfg(target_os = "linux")]
fn another_build_or_library_runs_its_trials_again() {
    const OPTIONS: &str = "--plugin example.so --set metrics=['shape']";
    let sandbox = with_experiment(0).with_library();
    sandbox.write("lab/small.toml", sandbox.read("lab/small.toml").replace("\"random\"", "\"example-ordering\""));
    // Bytes after the end of a program change nothing but its hash.
    let alter = |file: &str| {
        assert!(sandbox.program("sh").args(["-c", &format!("echo >> {file}")]).status().unwrap().success())
    };
    assert_eq!(counts(&sandbox, OPTIONS), json!([15, 0]));
    alter("example.so");
    assert_eq!(counts(&sandbox, OPTIONS), json!([6, 9]));
    assert!(sandbox.program("cp").args([env!("CARGO_BIN_EXE_skx"), "other"]).status().unwrap().success());
    alter("other");
    let output = crate::support::Output::of(
        sandbox.program(sandbox.path("other")).args(RUN.split(' ')).args(OPTIONS.split(' ')),
    );
    assert!(output.stdout.contains("Ran 15 trials"), "{}", output.stderr);
}

#[test]
fn a_run_that_is_killed_again_and_again_ends_with_the_same_results() {
    let sandbox = with_experiment(0);
    sandbox.ok("run lab/small.toml --set seeds=30 --out whole");
    for trials in [0, 1, 20, 21, 60, 100, 150] {
        let run = Background::start(&mut sandbox.command(&format!("{RUN} --set seeds=30")));
        wait_until(|| sandbox.path("out/store").exists() && sandbox.stored("out") >= trials);
        drop(run);
        assert!(trials > 60 || !sandbox.path("out/results.csv").exists(), "the run was over before it was killed");
    }
    sandbox.write("out/.skx-Ab12Cd", "half a file");
    assert_eq!(counts(&sandbox, "--set seeds=30"), json!([0, 150]));
    assert_eq!(tables(&sandbox, "out"), tables(&sandbox, "whole"));
    assert_eq!(sandbox.files("out").len(), sandbox.files("whole").len());
    assert_eq!(sandbox.files("out/store").len(), sandbox.files("whole/store").len());
}

#[test]
fn a_report_needs_only_the_manifest_and_the_store() {
    let sandbox = with_experiment(0);
    sandbox.ok(RUN);
    let read_all = || {
        let files = sandbox.files("out").into_iter().chain(sandbox.files("out/figures")).filter(|file| file.is_file());
        files.map(|file| (file.clone(), std::fs::read(file).unwrap())).collect::<BTreeMap<_, _>>()
    };
    let saved = read_all();
    assert_eq!(saved.len(), 16);
    saved.keys().filter(|file| !file.ends_with("manifest.json")).for_each(|file| std::fs::remove_file(file).unwrap());
    let manifest: Value = serde_json::from_str(&sandbox.read("out/manifest.json")).unwrap();
    assert_eq!(manifest["experiment"]["text"], sandbox.read("lab/small.toml"));
    assert_eq!(manifest["tables"][0]["files"][0]["sha256"].as_str().unwrap().len(), 64);
    std::fs::remove_dir_all(sandbox.path("lab")).unwrap();
    sandbox.ok("report out");
    assert!(read_all() == saved);
    for file in ["out/manifest.json", "out/figures/1--1-1-tail.svg"] {
        sandbox.write(file, sandbox.read(file).replace('\n', "\r\n"));
    }
    sandbox.ok("report out");

    sandbox.write("out/store/format", "2\n");
    sandbox.fails("report out", 2, &["out/store/format: its format is version 2"]);
    sandbox.write("out/manifest.json", r#"{ "skx_store_format": 2 }"#);
    sandbox.fails("report out", 2, &["out/manifest.json: its format is version 2"]);
}

#[test]
fn check_fails_when_a_table_differs_and_writes_nothing() {
    let sandbox = with_experiment(0);
    sandbox.fails(&format!("{RUN} --check"), 2, &["no saved tables"]);
    sandbox.ok(RUN);
    let saved = tables(&sandbox, "out");
    sandbox.ok(&format!("{RUN} --check --fresh"));
    sandbox.fails(
        &format!("{RUN} --check --set seeds=4"),
        1,
        &["out/results.csv:2: ", "out/table.md:", "out/table.tex:"],
    );
    assert_eq!((sandbox.stored("out"), tables(&sandbox, "out")), (15, saved.clone()));

    let paper_table = sandbox.files("out/tables").remove(0);
    let name = paper_table.file_name().unwrap().to_str().unwrap();
    std::fs::write(&paper_table, "edited").unwrap();
    sandbox.fails(&format!("{RUN} --check"), 1, &[&format!("{name}:1: it has `edited`")]);
    std::fs::remove_dir_all(sandbox.path("out/tables")).unwrap();
    sandbox.fails(&format!("{RUN} --check"), 1, &[&format!("{name}: this file is missing")]);

    sandbox.write("published/table.md", saved[1].replace('\n', "\r\n"));
    sandbox.ok("run lab/small.toml --out published --check");
    sandbox.write("published/table.md", saved[1].replacen("| 0.", "| 1.", 1));
    sandbox.fails("run lab/small.toml --out published --check", 1, &["published/table.md:"]);
    assert_eq!(sandbox.files("published").len(), 1);
}

#[test]
fn a_folder_has_one_run_at_a_time_and_keeps_the_user_s_files() {
    let sandbox = with_experiment(0).with_library();
    sandbox.write(
        "lab/hang.toml",
        sandbox.read("lab/small.toml").replace("\"random\"", "{ type = 'faulty', fault = 'hang' }"),
    );
    let hanging = Background::start(&mut sandbox.command("run lab/hang.toml --plugin example.so --out out"));
    wait_until(|| sandbox.stored("out") > 0);
    sandbox.fails(RUN, 2, &["another skx is using this folder"]);
    drop(hanging);
    for file in ["mine/table.tex", "theirs/store/notes.txt"] {
        sandbox.write(file, "my work");
        sandbox.fails(&format!("run lab/small.toml --out {}", file.split_once('/').unwrap().0), 2, &[&file[..10]]);
        assert_eq!(sandbox.read(file), "my work");
    }
}
