//! Nothing real, and nothing stale, stays beside a new set of traces; and no recording is lost to one.

use serde_json::{Value, json};
use skx_core::fixtures::deployment;
use skx_lab::FolderLock;

use crate::support::Sandbox;

#[test]
fn a_new_set_of_samples_replaces_the_earlier_one_whole_and_nothing_else() {
    let sandbox = Sandbox::with_input();
    sandbox.ok("generate in --samples 5 --out out");
    sandbox.write("out/notes.txt", "mine");
    sandbox.ok("generate in --samples 2 --anonymize --out out");
    let contents = sandbox.contents("out");
    assert!(contents.len() == 3 && contents.iter().all(|bytes| !String::from_utf8_lossy(bytes).contains("nginx")));
    sandbox.ok("dsb media --samples 3 --out simulated");
    sandbox.ok("dsb media --out simulated");
    assert_eq!(sandbox.files("simulated").len(), 1);
}

#[test]
fn a_recording_an_import_or_an_input_in_the_way_is_refused() {
    let sandbox = Sandbox::with_input();
    sandbox.ok("generate in --samples 3 --out samples");
    sandbox.ok("export samples --out samples.csv");
    sandbox.ok("import csv samples.csv --each run --out imported");
    sandbox.ok("dsb media --out simulated");
    sandbox.ok("cut samples --to 50% --out parts");
    sandbox.ok("generate in --out fewer");
    sandbox.write("foreign/trace-007.sktrace", "{}");
    sandbox.ok("generate in --plot plotted/real.svg --out plotted");
    sandbox.ok("cut in --to 50% --out beside/recording.sktrace");
    let refused = [
        ("generate in", "imported", "will not replace"),
        ("generate in", "simulated", "will not replace"),
        ("generate in", "foreign", "trace-007.sktrace"),
        ("dsb media", "imported", "will not replace"),
        ("cut samples --to 50%", "imported", "will not replace"),
        ("generate samples/trace-002.sktrace", "samples", "also an input"),
        ("cut fewer --to 50%", "parts", "earlier set"),
        ("generate in --anonymize", "plotted", "real.svg"),
        ("generate in --anonymize", "beside", "real names"),
    ];
    for (command, folder, cause) in refused {
        let before = sandbox.contents(folder);
        sandbox.fails(&format!("{command} --out {folder}"), 2, &[cause]);
        assert!(sandbox.contents(folder) == before, "{command}");
    }
}

#[test]
#[cfg(unix)]
fn cut_and_import_heed_a_folder_s_lock_and_a_plot_that_fails_replaces_nothing() {
    let sandbox = Sandbox::with_input();
    sandbox.write("runs.csv", "run,time,replicas\na,0,1\nb,0,2");
    let lock = FolderLock::new(&sandbox.path("busy")).unwrap();
    for line in [
        "cut in --to 50% --out busy",
        "cut in --to 50% --out busy/a.sktrace",
        "import csv runs.csv --each run --out busy",
    ] {
        sandbox.fails(line, 2, &["another skx is using this folder"]);
    }
    drop(lock);
    sandbox.ok("generate in --samples 3 --out out");
    let before = sandbox.contents("out");
    // No folder can be made where a dangling link is.
    std::os::unix::fs::symlink("nowhere", sandbox.path("link")).unwrap();
    sandbox.fails("generate in --seed 2 --plot link/p.svg --out out", 2, &["p.svg"]);
    assert!(sandbox.contents("out") == before);
}

/// Six services in two namespaces, under these names and in their order. Some differ only in a limit or a namespace.
fn anonymized(names: [&str; 6], namespaces: [&str; 2]) -> Vec<Vec<u8>> {
    let service = |index: usize, replicas: u32| {
        let resources = json!({ "requests": { "cpu": "1" }, "limits": { "cpu": (2 + index / 4).to_string() } });
        let mut object = deployment(namespaces[usize::from(index == 3)], names[index], replicas, &resources);
        let containers = object["spec"]["template"]["spec"]["containers"].as_array_mut().unwrap();
        containers[0]["name"] = names[0].into();
        containers.push(json!({ "name": names[1], "image": "side", "resources": { "requests": { "cpu": "100m" } } }));
        containers.sort_by_key(|container| container["name"].to_string());
        object
    };
    let moment = |minute: u32| {
        let mut objects: Vec<Value> =
            (0..6).map(|index| service(index, [1 + minute % 3, 1 + minute % 5, 1][index.min(2)])).collect();
        objects.sort_by_key(|object| {
            [&object["metadata"]["namespace"], &object["metadata"]["name"]].map(Value::to_string)
        });
        (60 * i64::from(minute), objects)
    };
    let sandbox = Sandbox::new();
    sandbox.write_trace("in.json", &(0..40).map(moment).collect::<Vec<_>>());
    sandbox.ok("generate in.json --anonymize --samples 2 --plot out/p.svg --out out");
    sandbox.contents("out")
}

#[test]
fn anonymous_traces_are_the_same_whatever_the_names_were() {
    let first = anonymized(["a", "b", "c", "d", "e", "f"], ["m", "n"]);
    assert!(first == anonymized(["f", "e", "d", "c", "b", "a"], ["n", "m"]));
    assert!(first == anonymized(["web", "api", "zk", "db", "cache", "queue"], ["shop", "bank"]));
}

#[test]
fn an_anonymous_plot_shows_neither_the_recording_nor_the_scenario_s_name() {
    let sandbox = Sandbox::with_input();
    sandbox.write("acme-launch.toml", "load = 2");
    for (option, is_shown) in [("", true), ("--anonymize", false)] {
        sandbox.ok(&format!("generate in --scenario acme-launch.toml --plot p.svg --out out {option}"));
        let plot = sandbox.read("p.svg");
        let has_black_line = plot.lines().any(|line| line.starts_with("<polyline") && line.contains("#1B1F24"));
        assert_eq!([plot.contains("acme"), plot.contains("2025-"), has_black_line], [is_shown; 3]);
    }
}
