use crate::support::Sandbox;

#[test]
fn unreadable_traces_name_the_file_and_the_place() {
    let sandbox = Sandbox::with_input();
    sandbox.write("cut.sktrace", &sandbox.contents("in")[0][..20_000]);
    sandbox.write("empty", "");
    sandbox.write("notes.txt", "hello");
    sandbox.write("broken.json", "{\"version\": 2,\n\"events\": [{\"ts\": \"soon\"}]}");
    sandbox.write("bare/notes.txt", "");
    let cases: [(&str, &[&str]); 6] = [
        ("absent", &["absent: "]),
        ("bare", &["bare: this folder has no .sktrace file"]),
        ("empty", &["empty: the file is empty"]),
        ("notes.txt", &["notes.txt: byte 0"]),
        ("cut.sktrace", &["cut.sktrace: event ", "ends too soon (at byte 20000)"]),
        ("broken.json", &["broken.json: event 0: ", "line 2 column"]),
    ];
    for (file, messages) in cases {
        for command in ["inspect", "validate", "generate --out out", "score in/trace-000.sktrace"] {
            sandbox.fails(&format!("{command} {file}"), 2, messages);
        }
    }
    assert!(!sandbox.path("out").exists());
}

#[test]
fn every_mistake_in_a_configuration_is_reported_at_its_line() {
    let sandbox = Sandbox::with_input();
    sandbox.write("c.toml", "scop = 'cluster'\nordering.type = 'nested-disection'\n[contract]\ntype = 'pruned'\nfraction = 1.5\ntreshold = 0.1\n");
    let messages = [
        "c.toml:1:1: ",
        "did you mean `scope`",
        "c.toml:2:10: ",
        "did you mean `nested-dissection`",
        "c.toml:5:1: `contract.fraction`: 1.5",
        "c.toml:6:1: ",
    ];
    let generate = "generate in/trace-000.sktrace --out out";
    sandbox.fails(&format!("{generate} --config c.toml"), 2, &messages);
    sandbox.write("c.toml", "scope = 'cluster'\nphases = = 2");
    sandbox.fails(&format!("{generate} --config c.toml"), 2, &["c.toml:2:"]);
    sandbox.write("c.toml", "");
    sandbox.fails(&format!("{generate} --config c.toml"), 2, &["c.toml: the file has no settings"]);
    sandbox.write("c.toml", "extends = 'c.toml'");
    sandbox.fails(&format!("{generate} --config c.toml"), 2, &["c.toml:1:1: ", "circle"]);
    sandbox.fails(&format!("{generate} --config papr"), 2, &["did you mean `paper`"]);
    sandbox.fails(&format!("{generate} --set expand.depth=deep"), 2, &["--set expand.depth=deep: "]);
    for options in [
        "--samples 0",
        "--duration soon",
        "--duration 1h --events 3",
        "--jobs 0",
        "--set depth",
        "--continue in/trace-000.sktrace",
    ] {
        sandbox.fails(&format!("{generate} {options}"), 2, &["error: "]);
    }
}

#[test]
fn nothing_that_skx_did_not_write_is_replaced() {
    let sandbox = Sandbox::with_input();
    sandbox.write("out/trace-001.sktrace", "mine");
    sandbox.write("out/results.csv", "mine");
    sandbox.fails(
        "generate in/trace-000.sktrace --samples 2 --out out",
        2,
        &["trace-001.sktrace: skx did not write this"],
    );
    sandbox.fails("run nd-vs-metric --out out", 2, &["results.csv: skx did not write this"]);
    assert_eq!(sandbox.contents("out"), [b"mine", b"mine"]);
    sandbox.fails("generate in/trace-000.sktrace --out in", 2, &["also an input"]);
}
