use serde_json::{Value, json};
use skx_core::fixtures::deployment;

use crate::advise::reply;
use crate::support::Sandbox;

const UID: &str = "97941d0e-b5af-47a5-bfa4-201b8642d9ee";

#[test]
fn a_fitted_start_up_becomes_the_delay_of_a_replay() {
    let conditions = ["PodScheduled", "Ready"].into_iter().zip(["2025-01-01T00:00:01Z", "2025-01-01T00:00:08Z"]);
    let conditions: Value =
        conditions.map(|(kind, time)| json!({ "type": kind, "status": "True", "lastTransitionTime": time })).collect();
    let pod = json!({ "kind": "Pod", "metadata": { "name": "</script>", "creationTimestamp": "2025-01-01T00:00:00Z" }, "status": { "conditions": conditions } });
    let sandbox = Sandbox::new();
    sandbox.write("dump.json", json!([pod]).to_string());
    sandbox.write("fit.json", sandbox.ok("diagnose startup dump.json --json --out page").stdout);
    assert!(sandbox.files("page/figures").len() == 2 && !sandbox.read("page/report.html").contains("</script>"));
    sandbox.write_trace("trace.json", &[(10, vec![deployment("n", "a", 3, &json!({}))]), (70, vec![])]);
    assert_eq!(sandbox.json("replay trace.json --nodes small --startup-delay fit.json")["mean_wait_seconds"], 7.0);
    sandbox.fails("replay trace.json --nodes small --startup-delay trace.json", 2, &["trace.json: it has no `fit`"]);
    sandbox.fails("diagnose startup fit.json", 2, &["fit.json: this is not the output of `kubectl"]);
}

#[test]
fn copies_of_a_tree_give_use_throttling_and_pressure_by_pod_and_cgroup() {
    let (sandbox, pod) = (Sandbox::new(), format!("kubepods-pod{}.slice", UID.replace('-', "_")));
    for (copy, step) in [("a", 1), ("b", 2), ("c", 4)] {
        let stat = |usage: u64, throttled: u64| {
            format!(
                "usage_usec {}\nnr_periods {}\nnr_throttled {}\nthrottled_usec 0\n",
                usage * step,
                20 * step,
                throttled * step
            )
        };
        sandbox.write(&format!("{copy}/{pod}/cpu.stat"), stat(1_000_000, 0));
        sandbox.write(&format!("{copy}/{pod}/web.scope/cpu.stat"), stat(800_000, 15));
        sandbox.write(&format!("{copy}/{pod}/web.scope/cpu.max"), "40000 100000\n");
        sandbox.write(
            &format!("{copy}/{pod}/web.scope/io.pressure"),
            format!("some avg10=0.00 total={}\nfull avg10=0.00 total=0\n", 500_000 * step),
        );
    }
    sandbox.write("pods.json", json!([{ "metadata": { "name": "web", "namespace": "n", "uid": UID } }]).to_string());
    let found = sandbox.json("diagnose cpu a b c --interval 2s --pods pods.json --burst 100ms");
    let (pod, web) = (&found["pods"][0], &found["cgroups"][1]);
    assert_eq!(
        json!([pod["name"], pod["cores"], pod["peak_cores"], pod["throttled_share"], pod["io_pressure"]]),
        json!(["n/web", 0.75, 1.0, 0.75, 0.375])
    );
    assert!((web["cores"].as_f64().unwrap() - 0.6).abs() < 1e-9 && web["added_latency_seconds"] == 0.12, "{web}");
    sandbox.write("empty/file", "");
    sandbox.fails("diagnose cpu empty", 2, &["empty: no `cpu.stat`"]);
}

#[test]
fn prometheus_counters_give_the_same_across_a_reset_and_in_two_files() {
    let counter = |name: &str, container: &str, rate: i64| {
        let labels = json!({ "__name__": format!("container_cpu_{name}_total"), "namespace": "n", "pod": "p", "container": container });
        (labels, (0..10).map(|step| (10 * step, (10 * rate * (step % 6)).to_string())).collect())
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.json",
        reply(&[
            counter("usage_seconds", "a", 2),
            counter("usage_seconds", "b", 1),
            counter("cfs_periods", "a", 10),
            counter("cfs_throttled_periods", "a", 4),
        ]),
    );
    let pod = &sandbox.json("diagnose cpu a.json a.json")["pods"][0];
    assert_eq!(json!([pod["name"], pod["cores"], pod["throttled_share"]]), json!(["n/p", 3.0, 0.4]));
    let of_core = |core: &str| {
        let (mut labels, values) = counter("usage_seconds", "a", 1);
        labels["cpu"] = core.into();
        (labels, values)
    };
    sandbox.write("cores.json", reply(&["cpu00", "cpu01"].map(of_core)));
    assert_eq!(sandbox.json("diagnose cpu cores.json")["pods"][0]["cores"], 2.0);
    let text = sandbox.ok("diagnose cpu --burst 800ms --threads 8 --limit 2").stdout;
    assert_eq!(
        text,
        "With no limit the burst takes 100 ms. A limit of 2 adds 225 ms. The smallest limit that adds nothing is 8.\n"
    );
}

/// The expected figures are differences of the timestamps as they stand in the files.
#[test]
#[ignore = "needs recorded data"]
#[cfg(unix)]
fn the_recorded_start_ups_are_those_read_from_the_files() {
    let sandbox = Sandbox::with_data();
    let found = sandbox.json("diagnose startup data/kubectl-dumps/pods.json data/kubectl-dumps/events.json");
    let row = |pod: &Value| {
        json!([
            pod["latency_seconds"],
            pod["phases"]["start"],
            pod["phases"]["ready"],
            pod["phases"]["back_off"],
            pod["back_offs"],
            pod["slow"]
        ])
    };
    let rows = |key: &str| found[key].as_array().unwrap().iter().map(row).collect::<Value>();
    let ready = |total: i64, start: i64| json!([total, start, total - start, 0, 0, false]);
    assert_eq!(rows("pods"), json!([ready(3, 3), ready(4, 3), ready(4, 3), ready(7, 6), [null, 6, 2, 45, 2, true]]));
    assert_eq!(rows("deleted_pods"), json!([[null, 6, 15, 1, 2, true], [null, 5, 2, 1196, 94, true]]));
    assert!((found["fit"]["median_seconds"].as_f64().unwrap() - 336f64.powf(0.25)).abs() < 1e-9);

    let reply: Value = serde_json::from_str(&sandbox.read("data/prometheus/throttled-periods.json")).unwrap();
    let rates: Vec<f64> = reply["data"]["result"][0]["values"]
        .as_array()
        .unwrap()
        .iter()
        .map(|pair| pair[1].as_str().unwrap().parse().unwrap())
        .collect();
    let throttled =
        sandbox.json("diagnose cpu data/prometheus/throttled-periods.json")["pods"][0]["throttled_periods_per_second"]
            .as_f64()
            .unwrap();
    assert!((throttled - rates.iter().sum::<f64>() / rates.len() as f64).abs() < 1e-9);
}

/// In the short form of `trace-cmd report --date`. Thread 8 is born in a pod at 0.1 s, is throttled until 0.2, runs until 0.5,
/// waits until its CPU goes idle at 0.6, is throttled until 0.9, and runs until it ends at 1.
const SCHED_REPORT: &str = "cpus=2
  runc-7 [000] 1700000001.000000: cgroup_attach_task:   dst_root=0 dst_id=9 dst_level=2 dst_path=/pod97941d0e-b5af-47a5-bfa4-201b8642d9ee/web pid=7 comm=runc
  runc-7 [000] 1700000001.100000: sched_process_fork:   comm=runc pid=7 child_comm=runc child_pid=8
  runc-7 [000] 1700000001.100000: sched_wakeup_new:     runc:8 [120] CPU:001
<idle>-0 [001] 1700000001.200000: sched_switch:         swapper/1:0 [120] R ==> runc:8 [120]
   a b-8 [001] 1700000001.500000: sched_switch:         <a b:8 [120] R ==> kworker/1:1:9 [120]
 kworker/1:1-9 [001] 1700000001.600000: sched_switch:   kworker/1:1:9 [120] I ==> swapper/1:0 [120]
<idle>-0 [001] 1700000001.900000: sched_switch:         swapper/1:0 [120] R ==> <a b:8 [120]
   a b-8 [001] 1700000002.000000: sched_switch:         <a b:8 [120] X ==> swapper/1:0 [120]
";

#[test]
fn a_trace_of_the_scheduler_shows_when_a_short_lived_thread_ran_waited_and_was_throttled() {
    let sandbox = Sandbox::new();
    sandbox.write("sched.txt", SCHED_REPORT);
    sandbox.write("tree/system/cgroup.threads", "9\n");
    let at = |kind: &str, second: u32| serde_json::json!({ "type": kind, "status": "True", "lastTransitionTime": format!("2023-11-14T22:13:{second}Z") });
    let pod = serde_json::json!({
        "kind": "Pod", "spec": { "nodeName": "n" }, "status": { "conditions": [at("PodScheduled", 20), at("Ready", 25)] },
        "metadata": { "name": "web", "namespace": "shop", "uid": "97941d0e-b5af-47a5-bfa4-201b8642d9ee", "creationTimestamp": "2023-11-14T22:13:20Z" },
    });
    sandbox.write("pod.json", pod.to_string());
    let found = sandbox.json("diagnose cpu sched.txt tree --pods pod.json --out page");
    for (level, name) in [("pods", "shop/web"), ("threads", "<a b 8")] {
        let figures = ["cores", "waited_seconds_per_second", "throttled_seconds_per_second"];
        let tenths = figures.map(|key| (1000.0 * found[level][0][key].as_f64().unwrap()).round() / 100.0);
        assert_eq!((found[level][0]["name"].as_str(), tenths), (Some(name), [4.0, 1.0, 4.0]));
    }
    assert_eq!(found["threads"][1]["cgroup"], "/system");
    let figure = sandbox.read("page/figures/timelines.svg");
    assert!(figure.contains("pod shop/web") && figure.contains("image pull") && figure.contains("&lt;a b 8"));
    // Without its last switch, the trace ends while the thread is still throttled.
    sandbox.write(
        "edge.txt",
        SCHED_REPORT
            .replace("swapper/1:0 [120] R ==> <a b:8", "swapper/1:0 [120] R ==> late:5")
            .rsplit_once("   a b-8")
            .unwrap()
            .0,
    );
    let at_edge = sandbox.json("diagnose cpu edge.txt")["threads"][0]["throttled_seconds_per_second"].as_f64().unwrap();
    assert!((at_edge - 0.4 / 0.9).abs() < 1e-3, "{at_edge}");
    sandbox.write("lost.txt", format!("{SCHED_REPORT}CPU:0 [250 EVENTS DROPPED]\n"));
    assert!(sandbox.ok("diagnose cpu lost.txt").stderr.contains("lost events"));
    sandbox.fails("diagnose cpu sched.txt lost.txt", 2, &["sched.txt: a trace of the scheduler is read alone"]);
    sandbox.write("perf.data", [&b"PERFILE2"[..], &[0; 99]].concat());
    sandbox.fails("diagnose cpu perf.data", 2, &["perf.data: ", "`perf script"]);
    sandbox.write("cut.txt", &SCHED_REPORT[..SCHED_REPORT.len() - 25]);
    sandbox.fails("diagnose cpu cut.txt", 2, &["cut.txt: line 9: this `sched_switch`"]);
}

/// The milliseconds for which each thread ran, waited and was throttled. An event is `MILLISECONDS CPU NAME: FIELDS`.
fn thread_times(events: &[&str]) -> Vec<(String, [f64; 3])> {
    let line = |event: &&str| {
        let [millis, cpu, rest] = event.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{event}") };
        format!("x-1 [{cpu}] {}: {rest}\n", 10.0 + millis.parse::<f64>().unwrap() / 1e3)
    };
    let sandbox = Sandbox::new();
    sandbox.write("sched.txt", String::from_iter(events.iter().map(line)));
    let found = sandbox.json("diagnose cpu sched.txt");
    let times = |own: &Value| {
        let millis = |key| (1e3 * own[key].as_f64().unwrap() * found["seconds"].as_f64().unwrap()).round();
        let keys = ["cores", "waited_seconds_per_second", "throttled_seconds_per_second"];
        (own["name"].as_str().unwrap().to_owned(), keys.map(millis))
    };
    found["threads"].as_array().unwrap().iter().map(times).collect()
}

#[test]
fn a_wait_is_no_throttling_if_an_idle_cpu_pulls_the_thread_and_counts_only_if_its_end_is_seen() {
    let pulled = thread_times(&[
        "0 1 sched_switch: idle:0 [120] R ==> hog:4 [120]",
        "10 1 sched_wakeup: web:7 [120] CPU:001",
        "50 2 sched_migrate_task: comm=web pid=7 prio=120 orig_cpu=1 dest_cpu=2",
        "50 2 sched_switch: idle:0 [120] R ==> web:7 [120]",
        "70 2 sched_switch: web:7 [120] S ==> idle:0 [120]",
    ]);
    assert_eq!(pulled[1], ("web 7".to_owned(), [20.0, 40.0, 0.0]));

    let preempted =
        ["0 0 sched_switch: idle:0 [120] R ==> web:7 [120]", "100 0 sched_switch: web:7 [120] R ==> hog:4 [120]"];
    let idle = "900 0 sched_switch: other:5 [120] S ==> idle:0 [120]";
    let again = [
        "2000 0 sched_wakeup: web:7 [120] CPU:000",
        "2000 0 sched_switch: idle:0 [120] R ==> web:7 [120]",
        "2010 0 sched_switch: web:7 [120] S ==> idle:0 [120]",
    ];
    let lost = thread_times(&[&preempted[..], &["500 0 PERF_RECORD_LOST lost 42", idle], &again].concat());
    assert_eq!(lost[0], ("web 7".to_owned(), [110.0, 0.0, 0.0]));
    // The switch from `hog` is missing, so `web` may have run and ended unseen.
    assert_eq!(thread_times(&[&preempted[..], &[idle]].concat())[0].1, [100.0, 0.0, 0.0]);
}

#[test]
fn a_thread_that_gets_the_id_of_one_that_ended_has_its_own_row() {
    let found = thread_times(&[
        "0 0 sched_switch: idle:0 [120] R ==> web:7 [120]",
        "100 0 sched_switch: web:7 [120] X ==> idle:0 [120]",
        "500 1 sched_process_fork: comm=cron pid=3 child_comm=cron child_pid=7",
        "500 0 sched_switch: idle:0 [120] R ==> backup:7 [120]",
        "800 0 sched_switch: backup:7 [120] S ==> idle:0 [120]",
    ]);
    assert_eq!(found, [("backup 7".to_owned(), [300.0, 0.0, 0.0]), ("web 7".to_owned(), [100.0, 0.0, 0.0])]);
}
