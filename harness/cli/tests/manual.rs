//! Holds the manual and `--help` to the program.

use std::path::{Path, PathBuf};

use crate::support::{Output, Sandbox};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let docs = Path::new(ROOT).join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain([Path::new(ROOT).join("README.md")])
        .collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// An `sh` block runs as it stands, after those above it on its page. A `console` block needs a cluster, the network or a
/// build, so only its flags are checked here. The plugin tutorial has a test of its own.
#[test]
#[ignore = "takes a while"]
#[cfg(unix)]
fn the_commands_of_each_page_run_and_their_flags_exist() {
    let path = format!(
        "{}:{}",
        Path::new(env!("CARGO_BIN_EXE_skx")).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let (mut ran, mut checked) = (0, 0);
    for file in pages().into_iter().filter(|file| !file.ends_with("plugins.md")) {
        let (sandbox, page) = (Sandbox::new(), std::fs::read_to_string(&file).unwrap());
        let mut printed = String::new();
        for block in blocks(&page, "sh") {
            let output = Output::of(sandbox.program("sh").args(["-ec", block]).env("PATH", &path));
            assert_eq!(output.status, 0, "{}:\n{block}{}", file.display(), output.stderr);
            (ran, printed) = (ran + 1, printed + &output.stdout);
        }
        // Another platform draws other samples.
        if file.ends_with("capacity.md") && cfg!(all(target_os = "linux", target_env = "gnu")) {
            assert!(printed.ends_with(blocks(&page, "text").next().unwrap()), "{printed}");
            let picture = include_str!("../../../docs/friday.svg");
            assert!(
                sandbox.read("plan/report.html").contains(picture),
                "copy the page's first figure to docs/friday.svg"
            );
        }
        for line in blocks(&page, "console").flat_map(str::lines).filter_map(|line| line.trim().strip_prefix("skx ")) {
            let words: Vec<&str> = line.split(" #").next().unwrap().split_whitespace().collect();
            let depth = if ["diagnose", "data", "plugin"].contains(&words[0]) { 2 } else { 1 };
            let help = sandbox.ok(&format!("{} --help", words[..depth].join(" "))).stdout;
            assert!(words.iter().filter(|word| word.starts_with("--")).all(|flag| help.contains(flag)), "{line}");
            checked += 1;
        }
    }
    assert!(ran >= 10 && checked >= 5);
}

#[test]
fn the_experiments_scenarios_and_nodes_that_the_manual_shows_are_valid() {
    let sandbox = Sandbox::with_input();
    for block in blocks(include_str!("../../../docs/experiments.md"), "toml") {
        sandbox.write("shown.toml", block);
        sandbox.ok("run shown.toml --dry-run");
    }
    sandbox.write("friday.csv", "time,requests\n0,900\n600,1200\n");
    sandbox.write("last-week.csv", "time,requests\n2025-01-01 00:00,400\n2025-01-01 01:00,500\n");
    for block in blocks(include_str!("../../../docs/scenarios.md"), "toml") {
        sandbox.write("shown.toml", block);
        sandbox.ok("generate in --scenario shown.toml --out out");
    }
    sandbox.write("nodes.toml", blocks(include_str!("../../../docs/replay.md"), "toml").next().unwrap());
    assert_eq!(sandbox.json("replay in --nodes nodes.toml")["nodes"], 4);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for file in pages() {
        let page = std::fs::read_to_string(&file).unwrap();
        for link in
            page.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.starts_with("http"))
        {
            let (target, anchor) = link.split_once('#').unwrap_or((link, ""));
            let text = std::fs::read_to_string(file.with_file_name(target))
                .unwrap_or_else(|_| panic!("{}: {link}", file.display()));
            let slug = |heading: &str| {
                heading
                    .trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
            };
            assert!(
                anchor.is_empty() || text.lines().any(|line| line.starts_with('#') && slug(line) == anchor),
                "{}: {link}",
                file.display()
            );
        }
    }
}

#[test]
fn the_plugin_reference_is_what_the_registry_says() {
    let written = Sandbox::new().ok("plugin list --markdown").stdout;
    assert!(
        written.lines().eq(include_str!("../../../docs/plugin-reference.md").lines()),
        "run: skx plugin list --markdown > docs/plugin-reference.md"
    );
}

#[test]
fn the_readme_s_table_is_that_of_the_results() {
    let published = include_str!("../../../results/benchmark/leaderboard.snap.csv");
    let results: Vec<Vec<&str>> = published.lines().map(|line| line.split(',').collect()).collect();
    let row = |(track, label, variant): (&str, &str, &str)| {
        let figures = |metric: &str| {
            let row = results.iter().find(|row| row[..3] == [track, variant, metric]).unwrap();
            [3, 4, 5, 6].map(|column| row[column].parse::<f64>().unwrap())
        };
        let cell = |[skill, low, high, _]: [f64; 4]| format!("{skill:.2} [{low:.2}, {high:.2}]");
        let cells = ["total", "forecast", "shape"].map(figures).map(cell).join(" | ");
        format!("| {label} | {cells} | {:.0}% |", 100.0 * figures("total")[3])
    };
    let table = [
        ("prefix", "skx's default", "default"),
        ("prefix", "Chronos-2", "chronos-2"),
        ("prefix", "Vector autoregression", "var"),
        ("prefix", "Seasonal naive", "seasonal-naive"),
        ("runs", "skx's default", "default"),
        ("runs", "Replay of another run", "other-runs"),
    ]
    .map(row);
    let shown = include_str!("../../../README.md").lines().skip_while(|line| !line.starts_with("| Given |")).skip(2);
    let shown: Vec<&str> = shown.take_while(|line| line.starts_with('|')).collect();
    assert!(
        shown.len() == table.len() && shown.iter().zip(&table).all(|(line, row)| line.ends_with(row)),
        "{table:#?}"
    );
}

#[test]
fn every_command_s_help_has_an_example_and_the_shells_complete_it() {
    let (sandbox, mut commands, mut seen) = (Sandbox::new(), vec![String::new()], 0);
    let scripts = ["bash", "zsh", "fish"].map(|shell| sandbox.ok(&format!("completions {shell}")).stdout);
    while let Some(command) = commands.pop() {
        let help = sandbox.ok(&format!("{command} --help")).stdout;
        assert!(
            help.split_once("Example").is_some_and(|(_, example)| example.contains(&format!("skx{command}"))),
            "{command}"
        );
        assert!(scripts.iter().all(|script| command.split(' ').all(|word| script.contains(word))));
        let headings = ["Commands:", "Making traces:", "Doing research:", "Other tools:", "Reference:"];
        let lists = help.split("\n\n").filter(|part| headings.iter().any(|heading| part.starts_with(heading)));
        let listed = lists.flat_map(|list| list.lines().skip(1)).filter_map(|line| line.split_whitespace().next());
        commands.extend(listed.filter(|name| *name != "help").map(|name| format!("{command} {name}")));
        seen += 1;
    }
    assert!(seen > 25);
    // A command that is in no group would be missing from the help.
    let (help, needs_command) = (sandbox.ok("--help").stdout, "__fish_skx_needs_command\" -f -a \"");
    let completed: Vec<&str> =
        scripts[2].split(needs_command).skip(1).filter_map(|rest| rest.split('"').next()).collect();
    let is_listed = |name: &&str| ["help", "worker"].contains(name) || help.contains(&format!("\n  {name} "));
    assert!(completed.len() > 20 && completed.iter().all(is_listed), "{completed:?}");
}

#[test]
fn a_new_folder_runs_from_inside_and_outside_and_is_not_started_twice() {
    let sandbox = Sandbox::new();
    sandbox.fails("run", 2, &["`skx init`"]);
    sandbox.ok("init study");
    sandbox.fails("init study", 2, &["will not replace it"]);
    let first = sandbox.ok("run study --set samples=1");
    assert!(first.stdout.contains("Ran 30 trials") && !first.stderr.contains("warning"), "{}", first.stderr);
    let trials = sandbox.csv("study/runs/experiment/trials.csv");
    let scores =
        |name: &str| Vec::from_iter(trials.iter().filter(|row| row["variant"] == name).map(|row| &row["value"]));
    assert_ne!(scores("mine"), scores("default"));
    let inside = Output::of(sandbox.command("run --set samples=1").current_dir(sandbox.path("study"))).succeeded();
    assert!(
        inside.stdout.contains("took 30 from the store")
            && sandbox.read("study/runs/experiment/table.md").contains("| mine |")
    );
}
