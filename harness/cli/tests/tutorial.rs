//! Follows the manual's plugin tutorial, word for word.
#![cfg(target_os = "linux")]

use crate::support::{Output, Sandbox};

/// Runs shell lines with only a copy of the binary at hand, as after an installation.
fn shell(sandbox: &Sandbox, script: &str) -> Output {
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = sandbox.program("sh");
    // Optimising would be most of this test's time.
    command.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").env_remove("CARGO_TARGET_DIR").env_remove("CI");
    Output::of(command.args(["-ec", script]).env("PATH", path)).succeeded()
}

#[test]
#[ignore = "builds a crate, with dependencies from the registry"]
fn the_tutorial_leads_from_an_empty_folder_to_a_table() {
    let sandbox = Sandbox::new();
    shell(&sandbox, &format!("mkdir bin empty; cp '{}' bin", env!("CARGO_BIN_EXE_skx")));
    let page = include_str!("../../../docs/plugins.md");
    let tutorial = page.split("\n## ").find(|section| section.starts_with("Tutorial")).unwrap();
    let (mut folder, mut tables) = ("empty", Vec::new());
    for (language, block) in tutorial.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        if language == "diff" {
            let side =
                |mark: char| block.lines().filter_map(|line| line.strip_prefix(mark)).collect::<Vec<_>>().join("\n");
            let (file, source) = ("empty/my-order/src/lib.rs", sandbox.read("empty/my-order/src/lib.rs"));
            assert!(source.contains(&side('-')));
            sandbox.write(file, source.replace(&side('-'), &side('+')));
        } else if language == "sh" {
            let output = shell(&sandbox, &format!("cd {folder}\n{block}"));
            assert!(!output.stderr.contains("warning"), "{}", output.stderr);
            tables.push(output.stdout);
            folder = "empty/my-order";
        }
    }
    let row = |table: &str| {
        table.lines().rfind(|line| line.starts_with("my-order ") && line.contains(" 0.")).unwrap().to_owned()
    };
    assert!(tables.len() == 2 && row(&tables[0]) != row(&tables[1]));
    assert!(
        tables[1].contains("1 passed") && tables[1].contains("Ran 16 trials and took 144 from the store"),
        "{}",
        tables[1]
    );
    let table = sandbox.read("empty/my-order/runs/experiment/table.md");
    assert!(table.contains("| my-order | 0.") && table.contains("| nested-dissection | 0."));

    // `cargo test` has saved the table, and now holds the plugin to it.
    assert_eq!(sandbox.read("empty/my-order/snapshot/table.md"), table);
    let source = sandbox.read("empty/my-order/src/lib.rs");
    sandbox.write("empty/my-order/src/lib.rs", source.replace("if self.reversed", "if !self.reversed"));
    let moved = shell(&sandbox, "cd empty/my-order; ! cargo test --release");
    assert!(moved.stdout.contains("the_table_has_not_moved ... FAILED"), "{}", moved.stdout);

    // The built-in weighted dissection uses nothing that a library lacks.
    let source = include_str!("../../../plugins/stages/src/ordering/weighted_dissection.rs");
    assert!(source.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with("//")).count() <= 50);
    let as_library = source.replace("\"weighted-dissection\"", "\"my-order\"") + "skx_sdk::export!();";
    sandbox.write("empty/my-order/src/lib.rs", as_library);
    let check = "skx plugin check target/release/libmy_order.so";
    shell(&sandbox, &format!("cd empty/my-order; cargo build --release; {check}; skx run experiment.toml"));
    let trials = sandbox.csv("empty/my-order/runs/experiment/trials.csv");
    let scores =
        |variant: &str| Vec::from_iter(trials.iter().filter(|row| row["variant"] == variant).map(|row| &row["value"]));
    assert!(scores("my-order") == scores("weighted-dissection") && scores("my-order") != scores("nested-dissection"));

    // The other kinds are built in the same place, where the dependencies are compiled already.
    for kind in [
        "load",
        "forecaster",
        "autoscaler",
        "arrivals",
        "stats",
        "actions",
        "contract",
        "walker",
        "metric",
        "placement",
        "resampler",
    ] {
        let script = format!(
            "cd empty; skx plugin new {kind} mine --out {kind}; cd my-order; cp ../{kind}/*.toml .; cp ../{kind}/src/lib.rs src"
        );
        let output = shell(
            &sandbox,
            &format!("{script}; cargo build --release; skx run experiment.toml --set seeds=1 --set samples=2"),
        );
        assert!(
            output.stdout.lines().any(|line| line.split_whitespace().take(4).any(|word| word == "mine")),
            "{}",
            output.stdout
        );
    }
}
