//! Tables and figures for a paper.

use crate::experiments::with_experiment;
use crate::support::{Output, Sandbox};

/// Sets each table, and the first page of each figure, of the run in `folder` in a two-column article.
pub fn assert_fits_an_article(sandbox: &Sandbox, folder: &str) {
    let mut body = String::new();
    for file in [sandbox.files(&format!("{folder}/tables")), sandbox.files(&format!("{folder}/figures"))].concat() {
        match file.extension().unwrap().to_str().unwrap() {
            "tex" => body += &format!("\\input{{{}}}\\clearpage\n", file.display()),
            "pdf" => body += &format!("\\noindent\\includegraphics{{{}}}\\par\n", file.display()),
            _ => {}
        }
    }
    assert!(body.contains("means.tex") && body.contains("cost.pdf"));
    let preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}";
    sandbox.write("article.tex", format!("{preamble}\\begin{{document}}\n{body}\\end{{document}}"));
    let set = || {
        Output::of(sandbox.program("pdflatex").args(["-halt-on-error", "-no-shell-escape", "article.tex"])).succeeded()
    };
    // The second pass sees the labels.
    let log = [set(), set()][1].stdout.clone();
    for complaint in ["Overfull", "Float too large", "multiply defined"] {
        assert!(!log.contains(complaint), "{complaint}\n{log}");
    }
}

#[test]
fn the_best_value_is_bold_and_a_note_explains_only_what_its_table_has() {
    let sandbox = with_experiment(0);
    let results = sandbox.json("run lab/small.toml --set columns=['shape'] --out out");
    let rows = results["tables"][0]["rows"].as_array().unwrap().iter();
    let shapes = rows.map(|row| row["estimates"][0]["mean"].as_f64().unwrap());
    let means = sandbox.read("out/tables/1--1-1-means.tex");
    let bold: Vec<&str> = means.split(r"\textbf{").skip(1).map(|rest| &rest[..5]).collect();
    let best = format!("{:.3}", shapes.fold(f64::MAX, f64::min));
    assert!(!bold.is_empty() && bold.iter().all(|value| *value == best), "{means}");
    assert!(means.contains(r"\label{tab:small-1--1-1-means}") && means.contains("Brackets"));

    sandbox.ok("run lab/small.toml --set columns=['shape'] --set compare=false --set seeds=1 --out out");
    assert_eq!(sandbox.files("out/tables").len(), 1);
    for file in ["out/tables/1--1-1-means.tex", "out/table.tex"] {
        assert!(["t-test", "bootstrap"].iter().all(|word| !sandbox.read(file).contains(word)), "{file}");
    }
}

#[test]
#[ignore = "needs LaTeX"]
fn long_and_odd_names_and_many_rows_fit_a_column() {
    let sandbox = with_experiment(0);
    let long = format!("[[variants]]\nname = '[*]\\undefined{{#$%^~|`{}'\n", "W".repeat(60));
    let many = format!("[[variants]]\nname = 'many'\nsweep.expand.max_states = {:?}", Vec::from_iter(100..145));
    sandbox.write("lab/small.toml", sandbox.read("lab/small.toml") + &long + &many);
    sandbox.ok("run lab/small.toml --set columns=['shape','edges_added','forecast'] --out run");
    assert_fits_an_article(&sandbox, "run");
}

#[test]
fn a_whole_chain_is_exported_with_every_digit() {
    let sandbox = with_experiment(0);
    let graph = "graph lab/real.json --config paper --set expand.depth=60 --set contract.fraction=0.2 --states 1 --out";
    let stages = sandbox.json(&format!("{graph} chain.csv"))["stages"].clone();
    sandbox.ok(&format!("{graph} chain.graphml"));
    let (rows, xml) = (sandbox.csv("chain.csv"), sandbox.read("chain.graphml"));
    let states: Vec<_> = rows.chunk_by(|a, b| a["source"] == b["source"]).collect();
    assert!(states.len() > 40 && stages.as_array().unwrap().last().unwrap()["states"] == states.len(), "{stages}");
    assert_eq!([xml.matches("<node ").count(), xml.matches("<edge ").count()], [states.len(), rows.len()]);
    for edges in states {
        assert!(
            (edges.iter().map(|edge| edge["probability"].parse::<f64>().unwrap()).sum::<f64>() - 1.0).abs() < 1e-14
        );
    }
    assert!(
        rows.iter().any(|row| row["source_is_start"] == "true" && row["source_state"] == "Deployment a/x replicas=1")
    );
}
