//! Reads awkward SimKube files, and checks what is written with a decoder that shares no code with the writer.

use std::io::Cursor;

use rmpv::Value as Pack;
use serde_json::{Value, json};
use skx_core::fixtures::deployment;
use skx_core::{Result, Seed, Trace};
use skx_formats::simkube::{self, Reading, Severity};

fn read_bytes(bytes: &[u8]) -> Result<Reading> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.sktrace"), bytes).unwrap();
    simkube::read(&folder.path().join("in.sktrace"))
}

fn read(document: &impl serde::Serialize) -> Result<Reading> {
    read_bytes(&rmp_serde::to_vec_named(document).unwrap())
}

fn error(document: &impl serde::Serialize) -> String {
    read(document).unwrap_err().to_string()
}

fn event(ts: i64, applied: &[Value], deleted: &[Value]) -> Value {
    json!({ "ts": ts, "applied_objs": applied, "deleted_objs": deleted })
}

fn document(events: &[Value]) -> Value {
    json!({ "version": 2, "config": { "trackedObjects": { "apps/v1.Deployment": {} } }, "events": events, "index": {}, "pod_lifecycles": {} })
}

fn web(replicas: u32) -> Value {
    deployment("a", "x", replicas, &json!({}))
}

fn stub(api_version: &str, kind: &str, name: &str) -> Value {
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name, "namespace": "a" } })
}

fn bytes_of(trace: &Trace) -> Vec<u8> {
    let mut out = Cursor::new(Vec::new());
    simkube::write(trace, &mut out).unwrap();
    out.into_inner()
}

/// What skx writes for a document, which must have no lifecycles.
fn rewritten(document: &Value) -> Value {
    rmp_serde::from_slice(&bytes_of(&read(document).unwrap().trace)).unwrap()
}

fn replicas(trace: &Trace) -> Vec<(i64, Option<u32>)> {
    trace.changes().iter().map(|change| (change.time, change.to.as_ref().map(|spec| spec.replicas))).collect()
}

fn findings(reading: &Reading, severity: Severity) -> Vec<String> {
    reading.findings.iter().filter(|finding| finding.severity == severity).map(ToString::to_string).collect()
}

#[test]
fn every_layout_reads_alike() {
    let events = [event(5, &[web(1)], &[]), event(9, &[web(3)], &[])];
    let config = json!({ "trackedObjects": { "apps/v1.Deployment": { "podSpecTemplatePath": "/spec/template" }, "/v1.Pod": { "podSpecTemplatePath": null } } });
    let pretty = serde_json::to_string_pretty(&document(&events)).unwrap();
    let readings = [
        read(&document(&events)),
        read(&json!([config, events, { "a/x": 7 }, {}])),
        read(&json!([config, events])),
        read_bytes(pretty.as_bytes()),
        read_bytes(format!("\u{feff}\r\n{}", pretty.replace('\n', "\r\n")).as_bytes()),
    ];
    for reading in readings {
        assert_eq!(replicas(&reading.unwrap().trace), [(5, Some(1)), (9, Some(3))]);
    }
}

#[test]
fn kinds_and_namespaces_keep_workloads_apart() {
    let mut stateful = web(2);
    stateful["kind"] = json!("StatefulSet");
    let trace =
        read(&document(&[event(1, &[web(1), stateful, deployment("b", "x", 3, &json!({}))], &[])])).unwrap().trace;
    assert_eq!((trace.catalog().workloads().count(), replicas(&trace).len()), (3, 3));
}

#[test]
fn a_wrong_index_is_read_and_a_right_one_written() {
    let bare = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "x", "namespace": "a" }, "spec": { "replicas": 1 } });
    let mut input = document(&[event(1, std::slice::from_ref(&bare), &[]), event(2, &[], std::slice::from_ref(&bare))]);
    input["index"] = json!({ "apps/v1.Deployment": { "a/x": u64::MAX, "a/spare": 1 }, "v1.Pod": { "a/p": 2 } });
    assert_eq!(rewritten(&input)["index"], json!({ "apps/v1.Deployment": { "a/x": 4_687_724_064_370_454_213u64 } }));
}

#[test]
fn version_3_is_named() {
    let input = json!({ "version": 3, "config": { "trackedObjects": {} }, "events": [event(1, &[], &[])], "tracked_objects": {}, "pod_lifecycles": {} });
    assert!(error(&input).contains("in.sktrace: `version`: this is a version 3 trace"));
}

#[test]
fn template_paths_of_custom_kinds_are_kept_and_other_kinds_pass_unchanged() {
    let objects = ["One", "Two", "Neither"].map(|kind| stub("example.com/v1", kind, "c")).map(|mut object| {
        object["spec"] = json!({ "replicas": "many", "resources": { "requests": { "cpu": "1K" } } });
        object
    });
    let mut input = document(&[event(1, &objects, &[])]);
    input["config"]["trackedObjects"] = json!({
        "example.com/v1.One": { "podSpecTemplatePath": "/spec/a", "podSpecTemplatePaths": null },
        "example.com/v1.Two": { "podSpecTemplatePaths": ["/spec/a", "/spec/b"], "trackLifecycle": true },
        "example.com/v1.Neither": {},
    });
    let output = rewritten(&input);
    assert_eq!(output["events"][0]["applied_objs"], json!(objects));
    let tracked = json!({ "example.com/v1.One": { "podSpecTemplatePaths": ["/spec/a"] }, "example.com/v1.Two": { "podSpecTemplatePaths": ["/spec/a", "/spec/b"] } });
    assert_eq!(output["config"]["trackedObjects"], tracked);
}

#[test]
fn references_stay_if_they_are_met_and_go_if_not() {
    let mut user = web(1);
    let pod = &mut user["spec"]["template"]["spec"];
    pod["serviceAccountName"] = json!("default");
    pod["volumes"] = json!([{ "name": "met", "configMap": { "name": "here" } }, { "name": "unmet", "secret": { "secretName": "gone" } }]);
    pod["containers"][0]["envFrom"] =
        json!([{ "configMapRef": { "name": "here" } }, { "configMapRef": { "name": "gone" } }]);
    let input = document(&[event(1, &[user, stub("v1", "ConfigMap", "here")], &[])]);
    assert_eq!(findings(&read(&input).unwrap(), Severity::Problem).len(), 3);
    let output = rewritten(&input);
    assert_eq!(output["events"][0]["applied_objs"][0], stub("v1", "ConfigMap", "here"));
    let pod = &output["events"][0]["applied_objs"][1]["spec"]["template"]["spec"];
    assert_eq!(
        pod["volumes"],
        json!([{ "name": "met", "configMap": { "name": "here" } }, { "name": "unmet", "emptyDir": {} }])
    );
    assert_eq!(
        (&pod["containers"][0]["envFrom"], &pod["serviceAccountName"]),
        (&json!([{ "configMapRef": { "name": "here" } }]), &Value::Null)
    );
    assert!(findings(&read(&output).unwrap(), Severity::Problem).is_empty());
}

#[test]
fn a_deletion_may_be_only_a_name_or_of_nothing() {
    let deleted = [stub("apps/v1", "Deployment", "x"), stub("apps/v1", "Deployment", "never")];
    let reading = read(&document(&[event(1, &[web(1)], &[]), event(2, &[], &deleted)])).unwrap();
    assert_eq!(replicas(&reading.trace), [(1, Some(1)), (2, None)]);
    assert_eq!(findings(&reading, Severity::Warning), ["event 1: Deployment a/never is deleted, but does not exist"]);
}

#[test]
fn what_changes_nothing_is_no_change() {
    let mut with_status = web(2);
    with_status["status"] = json!({ "replicas": 7 });
    with_status["metadata"]["resourceVersion"] = json!("12");
    let events = [
        event(1, &[], &[]),
        event(1, &[web(1)], &[]),
        event(1, &[web(2)], &[]),
        event(5, &[with_status], &[]),
        event(7, &[web(9)], &[]),
        event(7, &[web(2)], &[]),
    ];
    let trace = read(&document(&events)).unwrap().trace;
    assert_eq!((replicas(&trace), trace.end()), (vec![(1, Some(2))], 7));
    assert_eq!(rewritten(&document(&events))["events"], json!([event(1, &[web(2)], &[]), event(7, &[], &[])]));
}

#[test]
fn errors_name_the_event_and_the_object() {
    assert!(
        error(&document(&[event(9, &[], &[]), event(8, &[], &[])]))
            .contains("event 1: time goes backwards, from 9 to 8")
    );
    let bad = deployment("a", "y", 1, &json!({ "requests": { "memory": "1K" } }));
    let expected = "event 0: applied object 1: Deployment a/y: container `main`: requests.memory: `1K`";
    assert!(error(&document(&[event(1, &[web(1), bad], &[])])).contains(expected));
    assert!(
        error(&document(&[json!({ "applied_objs": [], "deleted_objs": [] })])).contains("event 0: missing field `ts`")
    );
    assert!(error(&document(&[])).contains("no events"));
}

#[test]
fn a_first_timestamp_of_zero_does_not_make_a_trace_of_decades() {
    let now = 1_750_000_000;
    for (opening, start) in [(vec![web(1)], now - 1), (vec![], now)] {
        let reading =
            read(&document(&[event(0, &opening, &[]), event(now, &[web(2)], &[]), event(now + 60, &[], &[])])).unwrap();
        assert_eq!((reading.trace.start(), reading.warnings().count()), (start, 1));
    }
    assert_eq!(read(&document(&[event(0, &[web(1)], &[]), event(60, &[], &[])])).unwrap().trace.duration(), 60);
}

#[test]
fn an_immutable_change_is_written_as_a_deletion_and_a_creation() {
    let mut relabelled = web(1);
    relabelled["spec"]["selector"]["matchLabels"]["app"] = json!("other");
    let gone = stub("apps/v1", "Deployment", "x");
    let events = [event(1, &[web(1)], &[]), event(5, &[], &[gone]), event(5, &[relabelled], &[])];
    assert_eq!(rewritten(&document(&events))["events"].as_array().unwrap()[..3], events);
}

fn pack(value: &Value) -> Pack {
    rmpv::decode::read_value(&mut &rmp_serde::to_vec(value).unwrap()[..]).unwrap()
}

/// A v2 file with a CronJob `a/c` from time 100, and these lists of pods by hash.
fn with_lifecycles(lists: &[(u64, Value)]) -> Vec<u8> {
    let Pack::Map(mut fields) =
        pack(&document(&[event(100, &[stub("batch/v1", "CronJob", "c")], &[]), event(200, &[], &[])]))
    else {
        unreachable!()
    };
    let lists = Pack::Map(lists.iter().map(|(hash, pods)| ((*hash).into(), pack(pods))).collect());
    fields.iter_mut().find(|(key, _)| key.as_str() == Some("pod_lifecycles")).unwrap().1 =
        Pack::Map(vec![(pack(&json!(["batch/v1.CronJob", "a/c"])), lists)]);
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &Pack::Map(fields)).unwrap();
    bytes
}

#[test]
fn lifecycles_are_clipped_merged_and_never_empty() {
    let written = |lists: &[(u64, Value)]| {
        let bytes = bytes_of(&read_bytes(&with_lifecycles(lists)).unwrap().trace);
        rmpv::decode::read_value(&mut &bytes[..]).unwrap()["pod_lifecycles"].to_string()
    };
    let lists = [(9, json!([{ "Finished": [40, 130] }, "Empty"])), (3, json!([{ "Running": 150 }])), (4, json!([]))];
    assert_eq!(written(&lists), r#"{["batch/v1.CronJob", "a/c"]: {9: [{"Finished": [100, 130]}, {"Running": 150}]}}"#);
    assert_eq!(written(&[(4, json!([])), (5, json!(["Empty"]))]), "{}");
    let backwards = read_bytes(&with_lifecycles(&[(1, json!([{ "Finished": [150, 120] }]))])).unwrap_err().to_string();
    assert!(backwards.contains("`pod_lifecycles` of a/c, pod 0: a pod ends at 120, before its start at 150"));
}

#[test]
fn version_1_lifecycles_find_their_kind_in_the_events() {
    let config = json!({ "trackedObjects": {} });
    let events = [event(100, &[stub("batch/v1", "CronJob", "c"), stub("v1", "ConfigMap", "c")], &[])];
    let reading = read(&json!([config, events, {}, { "a/c": { "1": [{ "Running": 100 }] }, "a/other": {} }])).unwrap();
    let owners: Vec<_> =
        reading.trace.lifecycles().keys().map(|owner| reading.trace.catalog().key(*owner).to_string()).collect();
    assert_eq!((owners, reading.warnings().count()), (vec!["CronJob a/c".to_owned()], 1));
}

#[test]
fn a_damaged_file_is_an_error_or_a_trace_that_can_be_written() {
    let requests = json!({ "requests": { "cpu": "1" }, "limits": { "nvidia.com/gpu": "1" } });
    let whole = rmp_serde::to_vec(&document(&[
        event(1, &[deployment("a", "x", 1, &requests)], &[]),
        event(2, &[web(2)], &[web(2)]),
    ]))
    .unwrap();
    for length in (0..whole.len()).step_by(7) {
        assert!(read_bytes(&whole[..length]).unwrap_err().to_string().contains("in.sktrace: "));
    }
    let mut stream = Seed(1).stream();
    for _ in 0..1500 {
        let mut damaged = whole.clone();
        damaged[stream.below(whole.len())] = stream.below(256) as u8;
        if let Ok(reading) = read_bytes(&damaged) {
            assert_eq!(replicas(&read_bytes(&bytes_of(&reading.trace)).unwrap().trace), replicas(&reading.trace));
        }
    }
    let claims_billions = b"\x81\xa6events\xdd\xff\xff\xff\xff\x81\xacapplied_objs\xdd\xff\xff\xff\xff";
    assert!(read_bytes(claims_billions).unwrap_err().to_string().contains("than the limit"));
    assert!(read_bytes(&[&b"\x81\xa1x"[..], &[0x91; 100_000]].concat()).unwrap_err().to_string().contains("depth"));
}

#[test]
fn a_misspelt_workload_kind_is_not_passed_through_in_silence() {
    let reading = read(&document(&[event(1, &[stub("apps/v1", "deployment", "x")], &[])])).unwrap();
    assert_eq!(
        findings(&reading, Severity::Warning),
        ["event 0: `deployment` is no kind of apps/v1, and is passed through"]
    );
}

/// Events of known objects are not decoded in msgpack. In JSON all are, so that is the oracle.
#[test]
fn repeated_objects_read_as_if_each_were_decoded() {
    let mut stream = Seed(1).stream();
    let object = |stream: &mut skx_core::Stream| {
        let cpu = json!({ "requests": { "cpu": 1 + stream.below(2) } });
        let mut object = deployment("a", ["x", "y", "z"][stream.below(3)], 1 << stream.below(20), &cpu);
        match stream.below(12) {
            0 => object["status"] = json!({ "replicas": 1.5 }),
            1 => object["kind"] = json!("ReplicaSet"),
            2 => object["spec"]["replicas"] = Value::Null,
            3 => object["spec"]["template"]["spec"]["serviceAccountName"] = json!("absent"),
            _ => {}
        }
        object
    };
    let mut any_event = |time: i64| {
        let applied: Vec<Value> = (0..stream.below(3)).map(|_| object(&mut stream)).collect();
        event(time / 2, &applied, &[stub("apps/v1", "Deployment", "x")][..stream.below(10) / 9])
    };
    // Over a megabyte, so that events lie across the ends of the buffer.
    let mut events: Vec<Value> = (0..6000).map(&mut any_event).collect();
    let (packed, plain) =
        (read(&document(&events)).unwrap(), read_bytes(document(&events).to_string().as_bytes()).unwrap());
    assert!(packed.trace.changes() == plain.trace.changes() && bytes_of(&packed.trace) == bytes_of(&plain.trace));
    assert!(packed.findings.len() > 5 && packed.findings == plain.findings[1..]);

    let known = |replicas: Value| {
        let mut object = deployment("a", "x", 1, &json!({ "requests": { "cpu": 1 } }));
        object["spec"]["replicas"] = replicas;
        object
    };
    for (last, cause) in [
        (event(5, &[known(json!(1))], &[]), "time goes backwards"),
        (event(9000, &[known(json!(-1))], &[]), "`replicas` is -1"),
    ] {
        events.truncate(6000);
        events.push(last);
        assert!(error(&document(&events)).contains("event 6000: ") && error(&document(&events)).contains(cause));
    }
}
