//! `skx graph`.

use serde_json::json;
use skx_core::fixtures::deployment;

use crate::support::Sandbox;

/// `nginx` goes from 4 to 8 beside a workload with an awkward name.
pub fn with_pair() -> Sandbox {
    let (sandbox, none) = (Sandbox::new(), json!({}));
    let object = |name: &str, replicas: u32| deployment("a", name, replicas, &none);
    let moments =
        [(0, vec![object("nginx", 4), object("</svg>\"&\\N", 2)]), (10, vec![object("nginx", 8)]), (90, vec![])];
    sandbox.write_trace("pair.json", &moments);
    sandbox
}

#[test]
fn a_small_graph_is_drawn_whole_and_its_kinds_are_marked() {
    let sandbox = with_pair();
    let data = sandbox.json("graph pair.json --config paper --set expand.depth=1 --out graph.svg");
    let (svg, stages) = (sandbox.read("graph.svg"), data["stages"].as_array().unwrap());
    // Two observed states, and four neighbours of each.
    assert_eq!(stages.iter().map(|stage| &stage["states_shown"]).collect::<Vec<_>>(), [2, 10, 10, 5]);
    assert!(stages.iter().all(|stage| stage["edges"] == stage["edges_shown"]));
    let drawings: Vec<&str> = svg.split("<svg").skip(3).filter_map(|rest| rest.split("</svg>").next()).collect();
    let counts = |class: &str| drawings.iter().map(|drawing| drawing.matches(class).count()).collect::<Vec<_>>();
    assert_eq!([counts("state observed")[..3].to_vec(), counts(" removed")], [vec![2, 2, 2], vec![0, 0, 5, 0]]);
    assert!(counts(" separator")[2] > 0 && counts("edge observed")[0] == 1);
    assert!(svg.contains(">nginx 4 -&gt; 8</text>") && svg.contains(">&lt;/svg&gt;&quot;&amp;\\N 2 -&gt; 3</text>"));

    sandbox
        .ok("graph pair.json --config paper --set expand.depth=2 --set contract=exact --set phases=2 --out graph.dot");
    let dot = sandbox.read("graph.dot");
    assert!(
        dot.contains(r#"label="nginx 4 -> 8\np = 1.000""#)
            && dot.contains("style=dashed")
            && dot.contains("Contracted in phase 2")
    );
    assert_eq!(sandbox.json("graph pair.json --out graph.html")["scope"], "Deployment a/nginx");
    sandbox.fails("graph pair.json --workload ngnix --out graph.html", 2, &["did you mean `nginx`"]);
    sandbox.fails("graph pair.json --out graph.png", 2, &["must end in .html, .svg or .dot"]);
}

#[test]
fn a_large_graph_shows_the_most_visited_and_says_what_is_left_out() {
    let sandbox = Sandbox::with_input();
    let options =
        "--config paper --set expand.max_states=100000 --set ordering=visit-probability --set contract.fraction=0.1";
    let data = sandbox.json(&format!("graph in/trace-000.sktrace {options} --out graph.html"));
    assert_eq!([&data["stages"][1]["states"], &data["stages"][1]["states_shown"]], [100_000, 24]);
    let page = sandbox.read("graph.html");
    assert!(page.len() < 300_000 && page.contains("99976 states and") && page.contains("(simulated)"));
}
