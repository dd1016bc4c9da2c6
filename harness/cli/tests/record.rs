//! Records a real control plane.
#![cfg(all(unix, feature = "kubernetes"))]

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use skx_core::fixtures::deployment;

use crate::cluster::Cluster;
use crate::replayable::assert_replayable;
use crate::support::{Background, Output, Sandbox, events, wait_until};

const SECRET: &str = "open-sesame";

/// The replicas of each object, by kind and name.
type State = BTreeMap<String, Value>;

fn entry(object: &Value) -> (String, Value) {
    (
        format!("{} {}", object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap()),
        object["spec"]["replicas"].clone(),
    )
}

fn last_state(file: &Path) -> State {
    let mut state = State::new();
    for event in if file.exists() { events(file) } else { Vec::new() } {
        state.extend(event.applied_objs.iter().map(entry));
        event.deleted_objs.iter().for_each(|object| _ = state.remove(&entry(object).0));
    }
    state
}

fn true_state(cluster: &Cluster) -> State {
    let all = cluster.get("deployments,jobs,pods --namespace shop");
    all["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|object| object["metadata"]["ownerReferences"].is_null())
        .map(entry)
        .collect()
}

fn signal(sandbox: &Sandbox, process: &Background, name: &str) {
    Output::of(sandbox.program("sh").args(["-c", &format!("kill -{name} {}", process.0.id())])).succeeded();
}

fn app(name: &str, replicas: u32) -> Value {
    let mut app = deployment("shop", name, replicas, &json!({ "requests": { "cpu": "100m" } }));
    app["spec"]["template"]["spec"]["containers"][0]["envFrom"] = json!([{ "secretRef": { "name": "password" } }]);
    app
}

#[test]
#[ignore = "needs a Kubernetes control plane and skctl"]
fn a_recording_across_restarts_of_the_api_server_ends_in_the_true_state() {
    let (sandbox, mut cluster) = (Sandbox::new(), Cluster::start());
    let kubeconfig = cluster.kubeconfig().display().to_string();
    cluster.spawn(&format!("kube-controller-manager --kubeconfig {kubeconfig} --secure-port 0 --leader-elect=false --controllers deployment,replicaset,job,garbagecollector"));
    cluster.add_namespace("shop");
    let object = |version: &str, kind: &str, name: &str| json!({ "apiVersion": version, "kind": kind, "metadata": { "name": name, "namespace": "shop" } });
    let (mut secret, mut job, mut bare) =
        (object("v1", "Secret", "password"), object("batch/v1", "Job", "report"), object("v1", "Pod", "bare"));
    bare["spec"] = json!({ "restartPolicy": "Never", "containers": [{ "name": "main", "image": "pause" }] });
    (secret["stringData"], job["spec"]) = (json!({ "word": SECRET }), json!({ "template": { "spec": bare["spec"] } }));
    cluster.apply(&[secret, app("web", 1), app("old", 1)]).unwrap();

    let record = |more: &str| {
        Background::start(&mut sandbox.command(&format!("record --kubeconfig {kubeconfig} --namespace shop {more}")))
    };
    let (mut recorder, mut paused, crashing) = (
        record("--out a.sktrace"),
        record("--context local --context twin --out b.sktrace"),
        record("--out c.sktrace"),
    );
    let [whole, first, second, crashed] =
        ["a", "b-local", "b-twin", "c"].map(|name| sandbox.path(&format!("{name}.sktrace")));
    let catch_up = |cluster: &Cluster, files: &[&Path]| {
        wait_until(|| files.iter().all(|file| last_state(file) == true_state(cluster)))
    };
    catch_up(&cluster, &[&whole, &first, &second, &crashed]);

    cluster.apply(&[app("web", 3), job, bare]).unwrap();
    let of_job = || {
        cluster.get("pods --namespace shop --selector job-name=report")["items"][0]["metadata"]["name"]
            .as_str()
            .map(str::to_owned)
    };
    wait_until(|| of_job().is_some());
    let ended = json!({ "terminated": { "exitCode": 0, "startedAt": "2100-01-01T00:00:00Z", "finishedAt": "2100-01-01T00:00:42Z" } });
    let status =
        json!({ "name": "main", "image": "pause", "imageID": "", "ready": false, "restartCount": 0, "state": ended });
    cluster.set_pod_status(&of_job().unwrap(), &json!({ "phase": "Succeeded", "containerStatuses": [status] }));
    cluster.set_pod_status("bare", &json!({ "phase": "Running" }));
    catch_up(&cluster, &[&whole, &first, &crashed]);
    let before_crash = true_state(&cluster);
    drop(crashing);

    // This one sleeps through the changes and the restart, after which its resource versions have expired.
    signal(&sandbox, &paused, "STOP");
    cluster.restart_api_server();
    cluster.delete(&[app("old", 1), object("v1", "Pod", "bare")]).unwrap();
    cluster.apply(&[app("web", 5), app("new", 2)]).unwrap();
    cluster.restart_api_server();
    signal(&sandbox, &paused, "CONT");
    cluster.apply(&[app("new", 4)]).unwrap();
    catch_up(&cluster, &[&whole, &first, &second]);
    for (process, name) in [(&mut recorder, "INT"), (&mut paused, "TERM")] {
        signal(&sandbox, process, name);
        assert!(process.0.wait().unwrap().success());
    }

    assert_eq!(json!(last_state(&whole)), json!({ "Deployment new": 4, "Deployment web": 5, "Job report": null }));
    assert_eq!((last_state(&first), last_state(&crashed)), (true_state(&cluster), before_crash));
    let trace = skx_formats::simkube::read(&whole).unwrap().trace;
    let lives: BTreeMap<_, _> = trace
        .lifecycles()
        .iter()
        .map(|(owner, lists)| (trace.catalog().key(*owner).name.as_str(), lists[&0][0]))
        .collect();
    assert!(lives["report"].end == Some(lives["report"].start + 42) && lives["bare"].end.is_some(), "{lives:?}");
    let text = String::from_utf8_lossy(&std::fs::read(&whole).unwrap()).into_owned();
    assert!(!text.contains(SECRET) && !text.contains("password") && !text.contains("Secret"));
    assert_replayable(&cluster, &[whole, second, crashed]);

    let timed = format!("record --kubeconfig {kubeconfig} --namespace shop --duration 1s --out timed.sktrace");
    assert_eq!(sandbox.json(&timed)["traces"][0]["objects"], 2);
    sandbox.fails(&timed, 2, &["will not replace it"]);
    cluster.stop_api_server();
    sandbox.fails(&timed.replace("timed", "none"), 2, &["127.0.0.1", "refused"]);
    assert!(!sandbox.path("none.sktrace").exists());
}
