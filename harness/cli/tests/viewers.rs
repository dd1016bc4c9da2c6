//! Opens what skx writes in the programs that people open it with.
#![cfg(unix)]

use std::os::unix::fs::MetadataExt;

use crate::experiments::with_experiment;
use crate::graphs::with_pair;
use crate::support::{Output, Sandbox};

/// The page as Chromium has built it, and the lines of its console.
fn open(sandbox: &Sandbox, file: &str) -> (String, Vec<String>) {
    let profile = tempfile::tempdir().unwrap();
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --enable-logging=stderr --dump-dom";
    let mut chromium = sandbox.program("chromium");
    chromium.args(flags.split(' ')).arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium does not start as root with its sandbox on.
    chromium.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let output = Output::of(chromium.arg(format!("file://{}", sandbox.path(file).display()))).succeeded();
    (output.stdout, output.stderr.lines().filter(|line| line.contains(":CONSOLE")).map(str::to_owned).collect())
}

#[track_caller]
fn assert_opens(sandbox: &Sandbox, file: &str, drawings: usize) {
    let (page, console) = open(sandbox, file);
    assert!(console.is_empty() && !page.contains("parsererror"), "{file}: {console:?}");
    assert_eq!(page.matches("<svg").count(), drawings, "{file}");
}

#[test]
#[ignore = "needs Chromium"]
fn reports_and_graphs_open_in_chromium_with_no_console_error() {
    let sandbox = with_experiment(0);
    sandbox.ok("run lab/small.toml --out run");
    assert_opens(&sandbox, "run/report.html", 5);
    assert_opens(&sandbox, "run/figures/1--1-1-tail.svg", 1);
    sandbox.ok("generate lab/real.json --samples 4 --out made");
    sandbox.ok("score lab/real.json made --cut 50% --out score");
    assert_opens(&sandbox, "score/report.html", 4);

    // The console is heard: a broken drawing, and anything fetched, show in it.
    let report = sandbox.read("run/report.html");
    for (old, new) in [("<polyline", "<polyline points=\"NaN\" "), ("<h1>", "<img src=\"picture.png\"><h1>")] {
        sandbox.write("broken.html", report.replacen(old, new, 1));
        assert!(!open(&sandbox, "broken.html").1.is_empty(), "{new}");
    }

    let sandbox = with_pair();
    for (file, drawings) in [("graph.html", 5), ("graph.svg", 6)] {
        sandbox.ok(&format!("graph pair.json --config paper --out {file}"));
        assert_opens(&sandbox, file, drawings);
    }
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_draws_the_dot_file_with_its_names_as_text() {
    let sandbox = with_pair();
    sandbox.ok("graph pair.json --config paper --set expand.depth=1 --out graph.dot");
    let drawn = Output::of(sandbox.program("dot").args(["-Tsvg", "graph.dot"])).succeeded();
    assert!(
        drawn.stderr.is_empty() && drawn.stdout.contains("&lt;/svg&gt;&quot;&amp;\\N 2 &#45;&gt; 3"),
        "{}",
        drawn.stderr
    );
}

#[test]
#[ignore = "needs LaTeX"]
fn latex_sets_the_tables_with_booktabs_alone() {
    let sandbox = with_experiment(0);
    sandbox.write(
        "lab/small.toml",
        sandbox.read("lab/small.toml") + "[[variants]]\nname = '[*]\\undefined{#$%^~|`'\nset.max_edges = 2",
    );
    sandbox.fails("run lab/small.toml --set columns=['shape','edges_added'] --out run", 3, &[]);
    for packages in ["booktabs", "booktabs,graphicx"] {
        let body = r"\begin{document}\input{run/table.tex}\end{document}";
        sandbox.write("paper.tex", format!(r"\documentclass{{article}}\usepackage{{{packages}}}{body}"));
        Output::of(sandbox.program("pdflatex").args(["-halt-on-error", "-no-shell-escape", "paper.tex"])).succeeded();
    }
}
