//! Plugin libraries, sound and faulty.

use crate::experiments::with_experiment;
use crate::support::{Output, Sandbox};

const KINDS: [&str; 10] =
    ["stats", "actions", "ordering", "contract", "walker", "metric", "placement", "load", "autoscaler", "arrivals"];

fn write_experiment(sandbox: &Sandbox, top: &str, variants: &str) {
    let data = "[[datasets]]\nname = 'real'\nsource = { type = 'simkube', files = ['real.json'] }\n[[variants]]\nname = 'plain'\n";
    sandbox.write(
        "lab/loaded.toml",
        format!("plugins = ['../example.so']\nconfig = 'paper'\nseeds = 2\nsamples = 4\n{top}\n{data}{variants}"),
    );
}

#[test]
fn the_example_library_has_a_working_plugin_of_each_kind() {
    let sandbox = with_experiment(0).with_library();
    let checked = sandbox.json("plugin check example.so");
    for kind in KINDS {
        let is_passed = |row: &serde_json::Value| {
            row["kind"] == kind && row["name"] == format!("example-{kind}") && row["passed"] == true
        };
        assert!(checked.as_array().unwrap().iter().any(is_passed), "{kind}");
    }
    let variant = |kind: &&str| format!("[[variants]]\nname = '{kind}'\nset.{kind} = 'example-{kind}'\n");
    write_experiment(
        &sandbox,
        "metrics = ['example-metric', 'shape']",
        &KINDS[..5].iter().map(variant).collect::<String>(),
    );
    sandbox.ok("run lab/loaded.toml --out out");
    let rows = sandbox.csv("out/results.csv");
    let means = |metric: &str| {
        rows.iter().filter(|row| row["metric"] == metric).map(|row| row["mean"].parse().unwrap()).collect::<Vec<f64>>()
    };
    assert!(means("example-metric").len() == 6 && means("example-metric").iter().all(|ratio| *ratio > 0.0));
    assert!(means("shape")[1..].iter().all(|shape| *shape != means("shape")[0]), "a plugin made no difference");

    sandbox.ok("generate lab/real.json --plugin example.so --set walker=example-walker --out made");
    assert!(sandbox.json("score lab/real.json made --plugin example.so")["metrics"]["example-metric"].is_number());
    assert!(sandbox.ok("plugin show example-ordering --plugin example.so").stdout.contains("reversed = false"));
    let wrong_option =
        "generate lab/real.json --plugin example.so --out made --set ordering={type='example-ordering',reverse=true}";
    sandbox.fails(wrong_option, 2, &["`ordering.reverse`", "did you mean `reversed`"]);
}

#[test]
fn a_new_load_model_and_a_new_autoscaler_can_be_swept() {
    let sandbox = with_experiment(0).with_library();
    let sweep = "[[variants]]\nset.load = { type = 'example-load', holds = 20 }\nsweep.autoscaler.type = ['example-autoscaler', 'empirical']\n";
    write_experiment(&sandbox, "metrics = ['shape']", sweep);
    sandbox.ok("run lab/loaded.toml --out out");
    let rows = sandbox.csv("out/results.csv").into_iter().filter(|row| row["metric"] == "shape");
    assert_eq!(rows.map(|row| row["mean"].clone()).collect::<std::collections::BTreeSet<_>>().len(), 3);
}

const FAULTS: [(&str, &str); 6] = [
    ("panic", "it panicked at plugins/example/src/faulty.rs"),
    ("repeat", "it gave state 0 twice"),
    ("stop-early", "it gave only 0 of the"),
    ("crash", "its process crashed"),
    ("hang", "it passed time_limit = 4s"),
    ("hoard", "it passed memory_limit = 200Mi"),
];

#[test]
fn a_faulty_plugin_fails_its_own_trials_and_the_others_finish() {
    let sandbox = with_experiment(0).with_library();
    let faults: Vec<&str> = FAULTS.iter().map(|(fault, _)| *fault).chain(["print"]).collect();
    let variants = format!("[[variants]]\nset.ordering = 'faulty'\nsweep.ordering.fault = {faults:?}\n");
    write_experiment(&sandbox, "time_limit = '4s'\nmemory_limit = '200MiB'\nmetrics = ['shape']", &variants);
    let output = sandbox.run("run lab/loaded.toml --out out --json");
    assert_eq!(output.status, 1, "{}", output.stderr);
    assert!(
        serde_json::from_str::<serde_json::Value>(&output.stdout).is_ok()
            && output.stderr.contains("ordering 6 states"),
        "{}",
        output.stderr
    );
    let rows = sandbox.csv("out/results.csv");
    let first = |variant: &str| rows.iter().find(|row| row["variant"] == variant).unwrap();
    for (fault, cause) in FAULTS {
        let note = &first(fault)["note"];
        assert!(note.contains("plugin `faulty`") && note.contains(cause) && output.stderr.contains(cause), "{note}");
    }
    assert_eq!([&first("plain")["n"], &first("print")["n"]], ["2", "2"]);
    let saved = sandbox.read("out/results.csv");
    sandbox.fails("report out", 1, &["its process crashed"]);
    assert_eq!(sandbox.read("out/results.csv"), saved);
}

#[test]
fn check_names_the_plugin_that_breaks_a_law() {
    let sandbox = Sandbox::new().with_library();
    for (fault, cause) in
        [("panic", "as requested"), ("repeat", "each state once"), ("crash", "crashed"), ("hang", "time_limit")]
    {
        let output =
            Output::of(sandbox.command("plugin check example.so --time-limit 4s").env("SKX_EXAMPLE_FAULT", fault));
        assert!(
            output.status == 1 && output.stderr.contains("plugin `faulty`: ") && output.stderr.contains(cause),
            "{}",
            output.stderr
        );
        assert_eq!(
            (output.stdout.matches("passed").count(), output.stderr.lines().count()),
            (KINDS.len() + 2, 2),
            "{}",
            output.stderr
        );
    }
}

#[test]
#[cfg(unix)]
fn a_file_that_is_no_library_of_this_version_is_refused() {
    let sandbox = Sandbox::new().with_library();
    let cases = [
        (
            "unsigned skx_abi_version(void) { return 1; }",
            "it has ABI version 1, and this skx loads version 2; run `skx plugin upgrade`",
        ),
        ("unsigned skx_abi_version(void) { return 99; }", "it has ABI version 99"),
        ("unsigned skx_abi_version(void) { return 2; }", "it has no symbol `skx_plugins`"),
        ("int other(void) { return 0; }", "it has no symbol `skx_abi_version`"),
    ];
    for (source, cause) in cases {
        sandbox.write("odd.c", source);
        Output::of(sandbox.program("cc").args(["-shared", "-fPIC", "-o", "odd.so", "odd.c"])).succeeded();
        sandbox.fails("plugin check odd.so", 2, &[&format!("plugin library odd.so: {cause}")]);
    }
    sandbox.fails("plugin check odd.c", 2, &["plugin library odd.c: "]);
    // A bare name is not looked for in the system's folders.
    sandbox.fails("plugin check libc.so.6", 2, &["has it been built?"]);
    std::fs::copy(sandbox.path("example.so"), sandbox.path("copy.so")).unwrap();
    sandbox.ok("plugin list --plugin example.so --plugin ./example.so");
    sandbox.fails(
        "plugin list --plugin example.so --plugin copy.so",
        2,
        &["example.so has a load plugin of this name"],
    );
}

#[test]
fn a_new_crate_needs_a_free_name_and_replaces_nothing() {
    let sandbox = Sandbox::new();
    for (name, cause) in
        [("My_Order", "lower-case"), ("../up", "lower-case"), ("min-fill", "taken"), ("serde", "taken")]
    {
        sandbox.fails(&format!("plugin new ordering {name}"), 2, &[cause]);
    }
    sandbox.fails("plugin new order mine", 2, &["did you mean `ordering`"]);
    sandbox.write("mine/src/lib.rs", "my work");
    sandbox.fails("plugin new ordering mine", 2, &["will not replace it"]);
    assert_eq!((sandbox.read("mine/src/lib.rs").as_str(), sandbox.files("mine").len()), ("my work", 1));
}

#[test]
fn a_library_wraps_a_built_in_plugin_and_reports_numbers_of_its_own() {
    let sandbox = with_experiment(0).with_library();
    let variants = "[[variants]]\nsweep.ordering = ['weighted-dissection', 'counting']\n";
    write_experiment(&sandbox, "metrics = ['shape', 'contraction']\ncolumns = ['shape', 'stage.states']", variants);
    sandbox.ok("run lab/loaded.toml --out out");
    let rows = sandbox.csv("out/results.csv");
    let means = |variant: &str, of_stage: bool| {
        let own =
            rows.iter().filter(|row| row["variant"] == variant && row["metric"].starts_with("stage.") == of_stage);
        own.map(|row| row["mean"].parse::<f64>().ok()).collect::<Vec<_>>()
    };
    assert_eq!(means("counting", false), means("weighted-dissection", false));
    assert_eq!([means("counting", true), means("plain", true)], [[Some(1.0), Some(6.0)], [None, None]]);
}

#[test]
fn a_resampler_is_loaded_and_a_source_is_refused_by_name() {
    let sandbox = with_experiment(0).with_library();
    write_experiment(&sandbox, "metrics = ['forecast']", "[[variants]]\nresampler = 'example-resampler'");
    assert_eq!(sandbox.json("run lab/loaded.toml")["tables"][0]["rows"][1]["estimates"][0]["mean"], 1.0);
    let refusal = "plugin `unloadable`: a source plugin cannot come from a library";
    assert!(sandbox.ok("plugin check example.so").stderr.contains(refusal));
    sandbox.write("lab/loaded.toml", sandbox.read("lab/loaded.toml").replace("'simkube'", "'unloadable'"));
    sandbox.fails("run lab/loaded.toml", 2, &["loaded.toml:", refusal]);
}
