//! Replies of a real Prometheus, on loopback, about an hour whose true figures are known.
#![cfg(unix)]

use std::fmt::Write;
use std::net::{SocketAddr, TcpListener};
use std::process::Stdio;

use serde_json::json;

use crate::misreadings::{import, summary};
use crate::order::assert_order_decides_nothing;
use crate::support::{Background, Output, Sandbox, wait_until};

const START: i64 = 1_750_003_200;
const HOUR: i64 = 3600;
const LONG_NAME: &str = "orders-platform-notification-dispatcher-worker-europe-west-one";

/// The scrapes of the hour, in the OpenMetrics format.
fn scrapes() -> String {
    let mut text = String::new();
    // One scrape a minute, at the seconds of `span`.
    let mut add = |series: &str, span: std::ops::Range<i64>, value: &dyn Fn(i64) -> f64| {
        span.step_by(60).for_each(|time| writeln!(text, "{series} {} {}", value(time), START + time).unwrap());
    };
    for (exporter, offset) in [("a", 5), ("b", 47)] {
        let series =
            format!(r#"kube_deployment_spec_replicas{{namespace="shop",deployment="web",instance="{exporter}"}}"#);
        add(&series, offset..HOUR, &|time| if time < 1800 { 2.0 } else { 3.0 });
    }
    add(&format!(r#"kube_deployment_spec_replicas{{namespace="shop",deployment="{LONG_NAME}"}}"#), 5..HOUR, &|_| 1.0);
    let (long_pod, long_set) = (format!("{}x7k2p", &LONG_NAME[..58]), format!("{LONG_NAME}-5c6d7f8b9"));
    // The second Job's pod is named just like one of the Deployment's.
    let pods = [
        ("web-5c6d7f8b9-bbbbb", "ReplicaSet", "web-5c6d7f8b9", 5..900, 0.25),
        ("web-7f6d5c4b8-ccccc", "ReplicaSet", "web-7f6d5c4b8", 905..HOUR, 0.5),
        ("web-migrate-x7k2p", "Job", "web-migrate", 1205..1500, 4.0),
        ("web-66778899-x7k2p", "Job", "web-66778899", 2405..2700, 8.0),
        (&long_pod, "ReplicaSet", &long_set, 5..HOUR, 1.0),
    ];
    for (pod, _, _, span, cores) in &pods {
        let series = format!(
            r#"kube_pod_container_resource_requests{{namespace="shop",pod="{pod}",container="app",resource="cpu"}}"#
        );
        add(&series, span.clone(), &|_| *cores);
    }
    for (pod, kind, owner, span, _) in &pods {
        add(
            &format!(r#"kube_pod_owner{{namespace="shop",pod="{pod}",owner_kind="{kind}",owner_name="{owner}"}}"#),
            span.clone(),
            &|_| 1.0,
        );
    }
    for set in ["web-5c6d7f8b9", "web-7f6d5c4b8", &long_set] {
        let owner = set.rsplit_once('-').unwrap().0;
        add(
            &format!(
                r#"kube_replicaset_owner{{namespace="shop",replicaset="{set}",owner_kind="Deployment",owner_name="{owner}"}}"#
            ),
            5..HOUR,
            &|_| 1.0,
        );
    }
    // A container that uses half a core is restarted after 25 minutes, and ends after 50.
    for (id, span) in [("first", 11..1500), ("second", 1511..3000)] {
        let series = format!(
            r#"container_cpu_usage_seconds_total{{namespace="shop",pod="db-0",container="db",image="db:1",id="/kubepods/p/{id}"}}"#
        );
        add(&series, span.clone(), &|time| 0.5 * (time - span.start) as f64);
    }
    add(r#"container_cpu_usage_seconds_total{id="/kubepods"}"#, 11..HOUR, &|time| 0.25 * time as f64);
    text + "# EOF\n"
}

/// Starts a Prometheus that has these scrapes.
pub fn serve(sandbox: &Sandbox, scrapes: &str, options: &str) -> (Background, SocketAddr) {
    sandbox.write("scrapes.txt", scrapes);
    sandbox.write("prometheus.yml", "");
    Output::of(sandbox.program("promtool").args("tsdb create-blocks-from openmetrics scrapes.txt blocks".split(' ')))
        .succeeded();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let line = format!(
        "--config.file prometheus.yml --storage.tsdb.path blocks --storage.tsdb.retention.time 100y --web.listen-address {address} {options}"
    );
    let server = Background::start(sandbox.program("prometheus").args(line.split_whitespace()).stderr(Stdio::null()));
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    wait_until(|| agent.get(format!("http://{address}/-/ready")).call().is_ok());
    (server, address)
}

#[test]
#[ignore = "needs Prometheus"]
fn every_step_of_a_query_gives_the_true_figures() {
    let sandbox = Sandbox::new();
    let (_server, address) = serve(&sandbox, &scrapes(), "");
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let save = |file: &str, query: &str, step: i64| {
        let range = [("start", START + 60), ("end", START + HOUR), ("step", step)]
            .map(|(name, value)| (name, value.to_string()));
        let request =
            agent.get(format!("http://{address}/api/v1/query_range")).query("query", query).query_pairs(range);
        sandbox.write(file, request.call().unwrap().body_mut().read_to_string().unwrap());
    };

    for step in [7, 15, 45, 60, 120] {
        save("state.json", r#"{__name__=~"kube_.*"}"#, step);
        let expected =
            json!([[&LONG_NAME[..52], 1, ["1"]], ["web", 2, ["250m"]], ["web", 2, ["500m"]], ["web", 3, ["500m"]]]);
        assert_eq!(summary(&import(&sandbox, "prometheus state.json").0), expected, "step {step}");
        assert_order_decides_nothing(&sandbox, "import prometheus", "state.json");

        save("cpu.json", "container_cpu_usage_seconds_total", step);
        let container = &sandbox.json("diagnose cpu cpu.json")["cgroups"][0];
        let [mean, peak] = ["cores", "peak_cores"].map(|figure| container[figure].as_f64().unwrap());
        assert!((mean - 0.5).abs() < 0.02 && (peak - 0.5).abs() < 0.02, "step {step}: {container}");
        let advice = sandbox.json("advise cpu.json");
        // The advice for a steady use is that use times the square root of 2.
        let advised = advice["profiles"][0]["cpu"].as_f64().unwrap();
        // The container ends halfway through a step of two scrapes, and the advice's drift follows that low last rate.
        let least = if step > 60 { 0.66 } else { 0.68 };
        assert!(
            advice["containers"].as_array().unwrap().len() == 1 && (least..0.73).contains(&advised),
            "step {step}: {advised}"
        );
        assert_order_decides_nothing(&sandbox, "advise", "cpu.json");
    }
}

#[test]
fn saved_replies_give_sidecars_live_pods_rollouts_absences_and_hpas() {
    let sandbox = Sandbox::new().with_cases("prometheus");
    let column = |case: &str, workload: &str, column: &str| {
        sandbox.ok(&format!("import prometheus {case}.json --out {case}.sktrace"));
        let rows = sandbox.export(&format!("{case}.sktrace")).into_iter().filter(|row| row["workload"] == workload);
        let mut cells = Vec::from_iter(rows.map(|row| row[column].clone()));
        cells.dedup();
        cells.join(" ")
    };
    assert_eq!(column("native-sidecar", "web", "cpu"), "1");
    assert_eq!(column("evicted", "web", "cpu"), "2");
    assert_eq!(column("rollout-pods", "web", "replicas"), "6");
    assert_eq!(column("absent-overnight", "preview", "replicas"), "6 0 6");
    assert_eq!(column("hpa-bounds", "web", "max_replicas"), "8");
    let shown = sandbox.json("generate hpa-bounds.sktrace --load 4 --out out");
    assert_eq!([&shown["scenario"]["peak"], &shown["scenario"]["at_max_replicas"]], [&json!(8.0), &json!(["n/web"])]);
    sandbox.fails("import prometheus error-with-data.json --out x.sktrace", 2, &["query timed out"]);
    sandbox.fails("import prometheus partial.json --out x.sktrace", 2, &["partial"]);
}
