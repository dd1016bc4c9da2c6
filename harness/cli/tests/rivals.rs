//! Variants and metrics that are commands, and the samples that a run keeps.
#![cfg(target_os = "linux")]

use std::path::Path;

use crate::experiments::with_experiment;
use crate::support::{Sandbox, wait_until};

/// The recording is cut at 500 s, with 2 replicas, and lasts until 1000 s.
fn with_script(script: &str, top: &str, variant: &str) -> Sandbox {
    let sandbox = with_experiment(90);
    sandbox.write("lab/rival.sh", script);
    sandbox.write(
        "lab/rival.toml",
        format!(
            "seeds = 2\nsamples = 2\n{top}\n[[datasets]]\nname = 'real'\nsource = {{ type = 'simkube', files = ['real.json'] }}\n\
             [[variants]]\nresampler = 'last-window'\n[[variants]]\nname = 'rival'\ncommand = ['sh', 'rival.sh']\n{variant}"
        ),
    );
    sandbox
}

fn answering(rows: &str) -> String {
    format!("printf 'trace,time,workload,replicas\\n{rows}' > \"$1/samples.csv\"\n")
}

const SOUND: &str = "a,600,x,7\\nb,500,x,2\\n";
const RUN: &str = "run lab/rival.toml --out out";

fn kept(sandbox: &Sandbox, variant: &str, file: &str) -> String {
    let index = sandbox.csv("out/samples/index.csv");
    let folder = &index.iter().find(|row| row["variant"] == variant).unwrap()["folder"];
    sandbox.read(&format!("out/samples/{folder}/{file}"))
}

#[test]
fn a_command_gets_the_prefix_and_its_options_but_never_the_tail() {
    let script = format!("mkdir -p seen; cp -r \"$1\" seen\n{}", answering(SOUND));
    let sandbox = with_script(&script, "metrics = ['shape']", "options.kept = true\nsweep.options.lags = [1, 2]");
    sandbox.ok(&format!("{RUN} --keep-samples"));
    let mut jobs = Vec::new();
    for folder in sandbox.files("lab/seen") {
        let folder = folder.to_str().unwrap();
        let names: Vec<_> = sandbox.files(folder).iter().map(|file| file.file_name().unwrap().to_owned()).collect();
        assert_eq!(names, ["job.json", "prefix.csv", "prior.csv"]);
        let rows = sandbox.csv(&format!("{folder}/prefix.csv"));
        assert!(rows.len() == 11 && rows.iter().all(|row| row["replicas"].len() == 1));
        let job: serde_json::Value = serde_json::from_str(&sandbox.read(&format!("{folder}/job.json"))).unwrap();
        assert_eq!([&job["start"], &job["duration"], &job["samples"]], [500, 500, 2]);
        assert_eq!(job["options"]["kept"], true);
        jobs.push((job["options"]["lags"].as_u64().unwrap(), job["seed"].as_u64().unwrap()));
    }
    jobs.sort_unstable();
    assert!(matches!(jobs[..], [(1, a), (1, b), (2, c), (2, d)] if a != b && (a, b) == (c, d)), "{jobs:?}");
    let samples = kept(&sandbox, "rival/1", "samples.csv");
    assert!(
        samples
            .contains("sample-0,500,a,x,Deployment,2,,,,,,,,\nsample-0,600,a,x,Deployment,7,,,,,,,,\nsample-0,1000,"),
        "{samples}"
    );
    assert!(kept(&sandbox, "rival/1", "tail.csv").contains("tail,550,a,x,Deployment,93"));
}

#[test]
fn a_change_to_its_files_runs_its_trials_again_and_a_move_does_not() {
    let sandbox = with_script(&answering(SOUND), "metrics = ['shape']", "files = ['weights']");
    sandbox.fails(RUN, 2, &["rival.toml:", "there is no file `weights`"]);
    let ran = |line: &str| sandbox.json(line)["trials"]["ran"].as_u64().unwrap();
    sandbox.write("lab/weights", "1");
    assert_eq!([ran(RUN), ran(RUN)], [4, 0]);
    sandbox.write("lab/weights", "2");
    assert_eq!(ran(RUN), 2);
    sandbox.write("lab/rival.sh", answering("a,600,x,8\\nb,500,x,2\\n"));
    assert_eq!(ran(RUN), 2);
    let keeping = format!("{RUN} --keep-samples");
    assert_eq!([ran(&keeping), ran(&keeping)], [4, 0]);
    std::fs::rename(sandbox.path("lab"), sandbox.path("moved")).unwrap();
    assert_eq!(ran("run moved/rival.toml --out out"), 0);
}

#[test]
fn a_command_that_repeats_a_built_in_generator_s_samples_gets_its_scores() {
    let metrics = "metrics = ['shape', 'forecast', 'composite', 'total', 'arrivals']";
    let sandbox = Sandbox::new();
    let data = "[[datasets]]\nname = 'd'\nsource = { type = 'dsb', profile = 'bursts', duration = '1h' }";
    let own = format!(
        "seeds = 1\nsamples = 19\n{metrics}\n{data}\n[[variants]]\nname = 'own'\nconfig = 'paper'\nset.scope = 'workload'\n"
    );
    sandbox.write("lab/rival.toml", &own);
    sandbox.ok(&format!("{RUN} --keep-samples"));
    sandbox.write("lab/samples.csv", kept(&sandbox, "own", "samples.csv"));
    sandbox.write("lab/rival.toml", own + "[[variants]]\nname = 'copy'\ncommand = ['cp', 'samples.csv']");
    sandbox.ok(RUN);
    let rows = sandbox.csv("out/trials.csv");
    let of = |variant: &str| {
        Vec::from_iter(rows.iter().filter(|row| row["variant"] == variant).map(|row| (&row["metric"], &row["value"])))
    };
    assert!(of("own").len() > 10);
    assert_eq!(of("own"), of("copy"));
}

#[test]
fn a_command_may_start_workloads_and_jobs() {
    let rows = "trace,time,workload,kind,replicas,cpu\\na,600,new,Deployment,3,0.5\\na,700,once,Job,2,1\\na,800,once,Job,0,\\nb,900,x,,2.0,2\\n";
    let sandbox = with_script(&format!("printf '{rows}' > \"$1/samples.csv\""), "metrics = ['shape']", "");
    sandbox.ok(&format!("{RUN} --keep-samples"));
    let samples = kept(&sandbox, "rival", "samples.csv");
    for row in [
        "0,600,default,new,Deployment,3,0.5",
        "0,700,default,once,Job,2,1",
        "0,800,default,once,Job,0",
        "1,900,a,x,Deployment,2,2",
    ] {
        assert!(samples.contains(row), "{row}\n{samples}");
    }
}

#[test]
fn a_failure_or_a_bad_answer_fails_its_own_trials_and_shows_its_stderr() {
    let cases = [
        ("exit 7".to_owned(), "exit status: 7"),
        (String::new(), "it wrote no samples.csv"),
        (answering("a,600,x,7\\n"), "has 1 values of `trace`, and the job asks for 2"),
        (answering("a,100,x,7\\n"), "line 2: `time`: `100` is no time from 500 to 1000"),
        (answering("a,600000,x,7\\n"), "line 2: `time`: `600000` is no time"),
        (answering("a,600,x,2.5\\n"), "line 2: `replicas`: `2.5` is no whole number"),
        (answering("a,600,x,nan\\n"), "line 2: `replicas`: `nan` is no whole number"),
        (answering("a,600,x,-1\\n"), "line 2: `replicas`: `-1` is no whole number"),
        (answering("a,600,y,1\\n"), "line 2: the prefix has no workload `y`"),
        (answering("a,600,x,1\\na,600,x,2\\n"), "lines 2 and 3 give Deployment a/x two values"),
        (
            answering("a,600,x,1,b,Deployment\\n").replace("replicas", "replicas,namespace,kind"),
            "only as Deployment a/x",
        ),
        ("echo time > \"$1/samples.csv\"".to_owned(), "there is no column `trace`"),
    ];
    for (script, cause) in cases {
        let sandbox = with_script(&format!("seq 1000 >&2; echo last words >&2\n{script}"), "metrics = ['shape']", "");
        sandbox.fails(RUN, 1, &["variant rival: command `sh rival.sh`", cause, "last words"]);
        assert_eq!(sandbox.csv("out/results.csv")[0]["n"], "2");
    }
}

#[test]
fn the_limits_hold_for_all_that_a_command_starts() {
    let hoard = "sh -c 'hoard=$(head -c 150000000 /dev/zero | tr \"\\0\" x); sleep 100'; true";
    with_script(hoard, "memory_limit = '100Mi'", "").fails(RUN, 3, &["it passed memory_limit"]);
    let sandbox = with_script("echo \"$1\" > folder; sleep 1000 & echo $! > sleeper; wait", "time_limit = '2s'", "");
    sandbox.fails(&format!("{RUN} --jobs 1"), 3, &["it passed time_limit"]);
    let status = format!("/proc/{}/status", sandbox.read("lab/sleeper").trim());
    wait_until(|| !std::fs::read_to_string(&status).is_ok_and(|status| !status.contains("zombie")));
    assert!(!Path::new(sandbox.read("lab/folder").trim()).exists());
}

#[test]
fn what_a_command_leaves_in_the_background_is_counted_and_ends_with_it() {
    let hoard = "(setsid sh -c 'hoard=$(head -c 150000000 /dev/zero | tr \"\\0\" x); sleep 100' &); sleep 100";
    with_script(hoard, "memory_limit = '100Mi'", "").fails(RUN, 3, &["it passed memory_limit"]);
    let sandbox = with_script(&format!("setsid sleep 1000 & echo $! >> sleepers\n{}", answering(SOUND)), "", "");
    sandbox.ok(RUN);
    let sleepers = sandbox.read("lab/sleepers");
    assert!(sleepers.lines().count() == 2 && sleepers.lines().all(|own| !Path::new("/proc").join(own).exists()));
}

#[test]
fn a_metric_is_a_command_that_prints_json() {
    let metric = "metrics = [{ type = 'command', command = ['sh', 'metric.sh'], goals = { top = 'higher' } }]";
    let sandbox = with_script(&answering(SOUND), metric, "");
    let top = "$(cut -d, -f6 \"$1/samples.csv\" | sort -n | tail -1)";
    sandbox.write("lab/metric.sh", format!("test -s \"$1/tail.csv\" && echo '{{\"none\": null, \"top\": '{top}'}}'"));
    let results = sandbox.json(RUN);
    let estimates = &results["tables"][0]["rows"][1]["estimates"];
    assert!(estimates[0]["mean"].is_null() && estimates[1]["mean"] == 7.0 && results["goals"]["top"] == "higher");
    for (answer, cause) in
        [("{\"a\": NaN}", "not one JSON object"), ("{\"a\": \"1\"}", "`a` is \"1\""), ("{}", "no score")]
    {
        sandbox.write("lab/metric.sh", format!("echo '{answer}'"));
        sandbox.fails(RUN, 1, &["command `sh metric.sh`", cause]);
    }
}

#[test]
fn a_variant_is_left_out_by_name_where_its_probe_fails() {
    let sandbox = with_script("exit 1", "metrics = ['shape']", "skip_unless = ['false']");
    assert!(sandbox.ok(RUN).stderr.contains("variant `rival` is left out, since `false` fails here"));
    sandbox.fails(&format!("{RUN} --set baseline=rival"), 2, &["compared with `rival`, which is left out"]);
}

#[test]
#[ignore = "needs Python"]
fn an_empty_folder_leads_to_a_table_with_python_in_it() {
    let sandbox = Sandbox::new();
    sandbox.ok("plugin new generator random --language python");
    sandbox.ok("run random");
    assert!(sandbox.read("random/runs/experiment/table.md").contains("| random/10 | 0."));
    sandbox.ok("plugin new metric peak --language python");
    sandbox.ok("run peak");
    assert!(sandbox.read("peak/runs/experiment/table.md").contains("by peak_error (lower is better)"));
}
