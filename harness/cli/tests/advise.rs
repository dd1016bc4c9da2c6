use serde_json::{Value, json};
use skx_core::fixtures::deployment;

use crate::support::{Output, Sandbox};

/// The image `pause` always uses 100m and 70Mi, which gives the advice 142m and 84Mi.
pub fn with_usage() -> Sandbox {
    let (sandbox, rows) = (Sandbox::new(), (0..60).map(|minute| format!("{},web-1,pause,0.1,70Mi\n", 60 * minute)));
    sandbox.write("usage.csv", "time,container,image,cpu,memory\n".to_owned() + &rows.collect::<String>());
    sandbox
}

pub fn reply(series: &[(Value, Vec<(i64, String)>)]) -> String {
    let result: Value = series.iter().map(|(labels, values)| json!({ "metric": labels, "values": values })).collect();
    json!({ "status": "success", "data": { "resultType": "matrix", "result": result } }).to_string()
}

#[test]
fn advised_requests_save_nodes_in_a_replay() {
    let sandbox = with_usage();
    let web = deployment("n", "web", 40, &json!({ "requests": { "cpu": "1", "memory": "1Gi" } }));
    sandbox.write_trace("trace.json", &[(10, vec![web]), (70, vec![])]);
    let advice = sandbox.json("advise usage.csv --apply trace.json --out sized.sktrace");
    let profile = &advice["profiles"][0];
    assert_eq!(
        json!([profile["image"], profile["cpu"], profile["memory"], profile["confident"]]),
        json!(["pause", 0.142, 84 << 20, true])
    );
    let fewest =
        |trace: &str| sandbox.json(&format!("replay {trace} --nodes small --wait-limit 0"))["fewest_nodes"].clone();
    assert_eq!([fewest("trace.json"), fewest("sized.sktrace")], [5, 1]);
    sandbox.fails("advise usage.csv --out usage.csv", 2, &["also an input"]);
    sandbox.ok("advise usage.csv --out profiles.json");
    assert_eq!(sandbox.ok("advise usage.csv --out profiles.json --json").stdout, sandbox.read("profiles.json"));
}

#[test]
fn a_counter_s_resets_gaps_and_nan_do_not_move_its_rate() {
    let labels =
        |name: &str, container: &str| json!({ "__name__": name, "pod": "p", "container": container, "image": "app" });
    let count = |minute: i64| if minute == 20 { "NaN".to_owned() } else { (30 * (minute % 50) + 7).to_string() };
    let counter: Vec<_> =
        (0..100).filter(|minute| !(70..75).contains(minute)).map(|minute| (60 * minute, count(minute))).collect();
    let sandbox = Sandbox::new();
    sandbox.write(
        "cpu.json",
        reply(
            &["main", "POD"].map(|container| (labels("container_cpu_usage_seconds_total", container), counter.clone())),
        ),
    );
    sandbox.write(
        "memory.json",
        reply(&[(labels("container_memory_working_set_bytes", "main"), vec![(0, "NaN".into())])]),
    );
    let output = sandbox.ok("advise cpu.json memory.json --json");
    let advice: Value = serde_json::from_str(&output.stdout).unwrap();
    let (profile, tests) = (&advice["profiles"][0], &advice["containers"]);
    assert_eq!(
        json!([profile["cpu"], profile["memory"], tests[0]["cpu"]["verdict"], tests[0]["cpu"]["gaps"], tests[1]]),
        json!([0.708, null, "constant", 1, null])
    );
    assert!(["are reset", "are NaN", "not used"].iter().all(|note| output.stderr.contains(note)), "{}", output.stderr);
}

#[test]
#[cfg(unix)]
fn a_patch_is_a_shell_line_in_which_names_stay_text() {
    let sandbox = with_usage();
    let containers = json!([{ "name": "it's", "image": "pause", "resources": { "requests": { "cpu": "1" } } }]);
    sandbox.write("pods.json", json!({ "items": [{ "metadata": { "name": "$(touch x)'", "namespace": "n" }, "spec": { "containers": containers } }] }).to_string());
    let line = sandbox.ok("advise usage.csv --patches --pods pods.json").stdout;
    let words =
        Output::of(sandbox.program("sh").args(["-c", &format!("kubectl() {{ printf '%s\\n' \"$@\"; }}; {line}")]))
            .succeeded()
            .stdout;
    let patch = json!({ "spec": { "containers": [{ "name": "it's", "resources": { "requests": { "cpu": "142m", "memory": "84Mi" } } }] } });
    assert_eq!(words, format!("patch\n--namespace=n\n--subresource=resize\n--patch={patch}\n--\npod\n$(touch x)'\n"));
}

#[test]
#[ignore = "needs recorded data and statsmodels"]
#[cfg(unix)]
fn the_tests_equal_statsmodels_and_a_day_s_advice_fits_the_next() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/cli/tests/reference_advice.py");
    Output::of(
        Sandbox::with_data().program("python3").args([script, env!("CARGO_BIN_EXE_skx")]).env("OMP_NUM_THREADS", "1"),
    )
    .succeeded();
}

#[test]
#[ignore = "needs recorded data"]
#[cfg(unix)]
fn the_recorded_exports_are_read() {
    let sandbox = Sandbox::with_data();
    let advice = sandbox
        .json("advise data/prometheus/cpu.json data/prometheus/memory.json data/prometheus/throttled-periods.json");
    let profiles = advice["profiles"].as_array().unwrap();
    assert!(
        profiles.len() == 1
            && profiles[0]["image"].as_str().unwrap().contains("holmes")
            && profiles[0]["cpu"].as_f64() < Some(0.1),
        "{profiles:?}"
    );
    let columns =
        "--column time=TimeStamp --column container=PodName --column cpu=CpuUsage(m) --column memory=MemoryUsage(Mi)";
    let advice = sandbox.json(&format!("advise data/boutique-usage/frontend-579b9bff58-t2dbm_metric.csv {columns}"));
    assert!(
        (10 << 20..64 << 20).contains(&advice["profiles"][0]["memory"].as_u64().unwrap()),
        "{}",
        advice["profiles"]
    );
}
