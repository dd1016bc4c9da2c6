//! `import prometheus --url`, against a real Prometheus and against a server that fails, both on loopback.
#![cfg(unix)]

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::prometheus::serve;
use crate::support::{Output, Sandbox, events};

/// Scrapes of a cluster, one a minute for 200 minutes from `start`. None has the minutes from 100 to 120.
fn scrapes(start: i64) -> String {
    let mut text = String::new();
    let mut add = |name: &str, labels: &str, minutes: Range<i64>, value: &dyn Fn(i64) -> f64| {
        for minute in minutes.filter(|minute| !(100..120).contains(minute)) {
            writeln!(
                text,
                "{name}{{namespace=\"shop\",{}}} {} {}",
                labels.replace('\'', "\""),
                value(minute),
                start + 60 * minute
            )
            .unwrap();
        }
    };
    add("kube_deployment_spec_replicas", "deployment='web'", 0..200, &|minute| if minute < 50 { 1.0 } else { 2.0 });
    add("rollout_info_replicas_desired", "name='canary'", 0..200, &|_| 3.0);
    add("kube_daemonset_status_desired_number_scheduled", "daemonset='agent'", 0..200, &|_| 1.0);
    add("kube_replicaset_owner", "replicaset='canary-7d',owner_kind='Rollout',owner_name='canary'", 0..200, &|_| 1.0);
    add("kube_cronjob_info", "cronjob='report',schedule='0 * * * *'", 0..200, &|_| 1.0);
    add("kube_job_owner", "job_name='report-1',owner_kind='CronJob',owner_name='report'", 60..200, &|_| 1.0);
    add("kube_job_owner", "job_name='migrate'", 20..200, &|_| 1.0);
    for (pod, kind, owner, minutes, cores) in [
        ("web-5c-a", "ReplicaSet", "web-5c", 0..200, 0.5),
        ("canary-7d-a", "ReplicaSet", "canary-7d", 0..200, 2.0),
        ("agent-a", "DaemonSet", "agent", 0..200, 0.25),
        ("migrate-a", "Job", "migrate", 20..200, 4.0),
        ("report-1-a", "Job", "report-1", 60..200, 1.0),
        ("spark-a", "SparkApplication", "spark", 0..200, 1.0),
    ] {
        add(
            "kube_pod_owner",
            &format!("pod='{pod}',owner_kind='{kind}',owner_name='{owner}'"),
            minutes.clone(),
            &|_| 1.0,
        );
        add(
            "kube_pod_container_resource_requests",
            &format!("pod='{pod}',container='app',resource='cpu'"),
            minutes,
            &|_| cores,
        );
    }
    add("kube_pod_status_phase", "pod='migrate-a',phase='Succeeded'", 20..200, &|minute| f64::from(minute >= 30));
    add("kube_pod_status_phase", "pod='report-1-a',phase='Succeeded'", 60..200, &|minute| f64::from(minute >= 70));
    add("kube_pod_init_container_info", "pod='web-5c-a',container='proxy',restart_policy='Always'", 0..200, &|_| 1.0);
    for container in ["proxy", "setup"] {
        add(
            "kube_pod_init_container_resource_requests",
            &format!("pod='web-5c-a',container='{container}',resource='cpu'"),
            0..200,
            &|_| 0.25,
        );
    }
    let (hpa, of_cpu) = ("horizontalpodautoscaler='scaler'", "metric_name='cpu',metric_target_type='utilization'");
    for (name, labels, value) in [
        ("info", format!("{hpa},scaletargetref_kind='Deployment',scaletargetref_name='web'"), 1.0),
        ("spec_min_replicas", hpa.to_owned(), 1.0),
        ("spec_max_replicas", hpa.to_owned(), 7.0),
        ("spec_target_metric", format!("{hpa},{of_cpu}"), 60.0),
        ("status_target_metric", format!("{hpa},{of_cpu}"), 45.0),
    ] {
        add(&format!("kube_horizontalpodautoscaler_{name}"), &labels, 0..200, &|_| value);
    }
    text + "# EOF\n"
}

#[test]
#[ignore = "needs Prometheus"]
fn one_command_gets_a_whole_cluster_past_the_server_s_limits() {
    let (sandbox, now) = (Sandbox::new(), SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64);
    let start = now / 60 * 60 - 200 * 60;
    let (_server, address) = serve(&sandbox, &scrapes(start), "--query.max-samples 500");
    // Eight days have 11,521 points.
    for (options, asked) in [("--last 8d", "8d"), ("--last 4h --namespace shop", "4h")] {
        let shown = sandbox.json(&format!("import prometheus --url http://{address} {options} --out in.sktrace"));
        let notes = shown["notes"].to_string();
        // The pod of another operator has 1 of about 4.25 cores.
        for part in ["holes", "retention", &format!("of the {asked} asked for"), "the trace has 76."] {
            assert!(notes.contains(part), "{part}: {notes}");
        }
        let columns = ["workload", "replicas", "cpu", "utilization", "target", "max_replicas"];
        let row = |row: &std::collections::BTreeMap<String, String>| {
            let minute = (row["time"].parse::<i64>().unwrap() - start) / 60;
            (minute < 190).then(|| format!("{minute} {}", columns.map(|column| &*row[column]).join(" ").trim_end()))
        };
        let rows = Vec::from_iter(sandbox.export("in.sktrace").iter().filter_map(row));
        assert_eq!(
            rows,
            ["0 canary 3 2", "0 web 1 0.75 45 60 7", "20 migrate 1 4", "30 migrate 0 4", "50 web 2 0.75 45 60 7"]
        );
        let opening = &events(&sandbox.path("in.sktrace"))[0].applied_objs;
        let of_kind = |kind: &str| opening.iter().find(|object| object["kind"] == kind).unwrap().to_string();
        assert!(of_kind("DaemonSet").contains("250m") && of_kind("CronJob").contains("0 * * * *"));
        sandbox.ok("generate in.sktrace --load 2 --out out");
    }
    sandbox.fails(
        &format!("import prometheus --url http://{address} --last 1h --namespace other --out x.sktrace"),
        2,
        &["no sample"],
    );
}

#[test]
fn a_passing_failure_is_tried_again_and_the_token_is_sent_but_never_shown() {
    let (sandbox, listener) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        ["502 Bad Gateway", "401 Unauthorized"].map(|status| {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let headers = Vec::from_iter(lines.skip(1)).join(" ");
            write!(
                stream,
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{headers}",
                headers.len()
            )
            .unwrap();
            headers
        })
    });
    let line =
        format!("import prometheus --url http://{address} --last 1h --header X-Scope-OrgID:tenant7 --out in.sktrace");
    let output = Output::of(sandbox.command(&line).env("SKX_PROMETHEUS_TOKEN", "opensesame"));
    assert!(output.stderr.contains("401") && !output.stderr.contains("opensesame"), "{}", output.stderr);
    assert!(
        server
            .join()
            .unwrap()
            .iter()
            .all(|headers| headers.contains("Bearer opensesame") && headers.contains("tenant7"))
    );
    assert!(!sandbox.path("in.sktrace").exists());
}
