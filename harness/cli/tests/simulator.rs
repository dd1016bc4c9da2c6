//! SimKube's driver beside a real control plane. A thread does for one node what KWOK would.
#![cfg(all(target_os = "linux", feature = "kubernetes"))]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::support::{Background, Output, Sandbox, duration, events, wait_until};

const INSIDE: &str = "SKX_TEST_HAS_OWN_NETWORK";
/// Every port is free in a new network namespace.
const PROXY: &str = "http://127.0.0.1:8001";
const FIRST_WEBHOOK_PORT: usize = 9000;
const END_ANNOTATION: &str = "simkube.io/kwok-stage-complete-time";

/// The driver listens on every interface, so the test called `name` runs again where there is only loopback.
pub fn in_own_network(name: &str, test: fn()) {
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let mut command = std::process::Command::new("unshare");
    command.args([
        "--map-root-user",
        "--net",
        "sh",
        "-ec",
        r#"ip link set lo up; exec "$0" --ignored --nocapture --exact "$1""#,
    ]);
    let output = Output::of(command.arg(std::env::current_exe().unwrap()).arg(name).env(INSIDE, "1")).succeeded();
    assert!(output.stdout.contains("1 passed"), "{}", output.stdout);
    eprint!("{}", output.stderr);
}

/// The seconds that each pod was given to run, if any, by namespace and name.
type Started = Arc<Mutex<BTreeMap<(String, String), Option<i64>>>>;

pub struct Simulator {
    pub cluster: Cluster,
    files: Sandbox,
    count: usize,
    started: Started,
    is_over: Arc<AtomicBool>,
}

/// One run of the driver. It stays after its trace's last event, so that the cluster can be looked at.
pub struct Simulation {
    pub name: String,
    pub file: PathBuf,
    driver: Background,
    log: PathBuf,
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).build().into()
}

fn list(path: &str) -> Option<Vec<Value>> {
    let reply = agent().get(format!("{PROXY}{path}")).call().ok()?;
    let mut list: Value = serde_json::from_reader(std::io::BufReader::new(reply.into_body().into_reader())).ok()?;
    serde_json::from_value(list["items"].take()).ok()
}

/// Starts the bound pods, ends each at the time that SimKube's webhook gave it, and removes the deleted ones.
fn tend_pods(started: &Started) {
    let now = || SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs() as i64;
    let end_of = |pod: &Value| skx_core::unix_seconds(&pod["metadata"]["annotations"][END_ANNOTATION]);
    for pod in list("/api/v1/pods?fieldSelector=spec.nodeName=virtual").into_iter().flatten() {
        let [namespace, name] = ["namespace", "name"].map(|field| pod["metadata"][field].as_str().unwrap().to_owned());
        let address = format!("{PROXY}/api/v1/namespaces/{namespace}/pods/{name}");
        let set_status = |status: Value| {
            let request = agent().patch(format!("{address}/status")).content_type("application/merge-patch+json");
            serde_json::from_reader::<_, Value>(
                request.send(json!({ "status": status }).to_string()).ok()?.into_body().into_reader(),
            )
            .ok()
        };
        if pod["metadata"]["deletionTimestamp"].is_string() {
            _ = agent().delete(format!("{address}?gracePeriodSeconds=0")).call();
        } else if pod["status"]["phase"] == "Pending" {
            if let Some(pod) =
                set_status(json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] }))
            {
                started.lock().unwrap().insert((namespace, name), end_of(&pod).map(|end| end - now()));
            }
        } else if pod["status"]["phase"] == "Running" && end_of(&pod).is_some_and(|end| end <= now()) {
            set_status(json!({ "phase": "Succeeded" }));
        }
    }
}

fn definition(kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": { "name": format!("{plural}.simkube.io") },
        "spec": {
            "group": "simkube.io", "scope": "Cluster", "names": { "kind": kind, "plural": plural },
            "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
        },
    })
}

impl Simulator {
    /// Its one node has room for everything, and has these `labels` and `devices` too.
    pub fn start(mut labels: Value, devices: &[&str]) -> Self {
        assert!(std::env::var_os(INSIDE).is_some(), "the driver must not listen on this machine's network");
        let (mut cluster, files) = (Cluster::start(), Sandbox::new());
        let mut offered = json!({ "cpu": "100000", "memory": "1Pi", "ephemeral-storage": "1Pi", "pods": "10000" });
        devices.iter().for_each(|device| offered[device] = json!("10000"));
        labels["type"] = json!("virtual");
        let node = json!({
            "apiVersion": "v1", "kind": "Node", "metadata": { "name": "virtual", "labels": labels },
            "status": { "allocatable": offered, "capacity": offered, "conditions": [{ "type": "Ready", "status": "True" }] },
        });
        cluster.create(&[node, definition("Simulation"), definition("SimulationRoot")]).unwrap();
        let kubeconfig = cluster.kubeconfig().display().to_string();
        let common = format!(
            "--kubeconfig {kubeconfig} --secure-port 0 --leader-elect=false --kube-api-qps 1000 --kube-api-burst 1000"
        );
        cluster.spawn(&format!("kube-scheduler {common}"));
        cluster.spawn(&format!(
            "kube-controller-manager {common} --controllers deployment,replicaset,statefulset,daemonset,job,cronjob,\
             namespace,serviceaccount,garbagecollector,horizontalpodautoscaling"
        ));
        cluster.spawn(&format!(
            "kubectl --kubeconfig {kubeconfig} --cache-dir cache proxy --address 127.0.0.1 --port 8001"
        ));
        wait_until(|| list("/apis/simkube.io/v1/simulations").is_some());

        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        files.write("tls.crt", made.cert.pem());
        files.write("tls.key", made.signing_key.serialize_pem());
        files.write("kubeconfig", std::fs::read(kubeconfig).unwrap());
        let simulator = Self { cluster, files, count: 0, started: Started::default(), is_over: Arc::default() };
        let (started, is_over) = (simulator.started.clone(), simulator.is_over.clone());
        std::thread::spawn(move || {
            while !is_over.load(Ordering::Relaxed) {
                tend_pods(&started);
                std::thread::sleep(Duration::from_millis(500));
            }
        });
        simulator
    }

    /// Does what SimKube's controller would, and starts a driver that plays `file` at `speed`.
    pub fn play(&mut self, file: &Path, speed: f64) -> Simulation {
        self.count += 1;
        let (name, port) = (format!("sim{:04}", self.count), FIRST_WEBHOOK_PORT + self.count);
        let trace = format!("file://{}", file.display());
        let is_packed = std::fs::read(file).unwrap()[0] != b'{';
        let seconds = if is_packed { duration(&events(file)) } else { 0 } + (3600.0 * speed) as i64;
        let driver =
            json!({ "image": "none", "namespace": name, "port": port, "tracePath": trace, "virtualNsPrefix": name });
        let webhook = json!({
            "name": "mutatepods.simkube.io", "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
            "clientConfig": { "url": format!("https://127.0.0.1:{port}/"), "caBundle": STANDARD.encode(self.files.read("tls.crt")) },
            "namespaceSelector": { "matchLabels": { "simkube.io/simulation": name } },
            "rules": [{ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["pods", "pods/status"] }],
        });
        let objects = [
            json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }),
            json!({ "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": { "name": "sk-lease", "namespace": name }, "spec": { "holderIdentity": name } }),
            json!({
                "apiVersion": "simkube.io/v1", "kind": "Simulation", "metadata": { "name": name },
                "spec": { "speed": speed, "duration": format!("+{seconds}s"), "lifecycleParams": {}, "driver": driver },
            }),
            json!({ "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": { "name": name }, "webhooks": [webhook] }),
        ];
        self.cluster.create(&objects).unwrap();

        let log = self.files.path(&format!("{name}.log"));
        let (mut command, output) = (self.files.program("sk-driver"), std::fs::File::create(&log).unwrap());
        let line = format!(
            "--sim-name {name} --controller-ns {name} --cert-path tls.crt --key-path tls.key --admission-webhook-port {port}"
        );
        command.args(line.split(' ')).args(["--trace-path", &trace]);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("DRIVER_NAME", &name)
            .env("KUBECONFIG", "kubeconfig");
        let driver = command.stdout(output.try_clone().unwrap()).stderr(output).spawn().expect("sk-driver");
        Simulation { name, file: file.to_owned(), driver: Background(driver), log }
    }

    /// The seconds that each started pod of a simulation was given, by its name.
    pub fn lifetimes(&self, simulation: &Simulation) -> BTreeMap<String, Option<i64>> {
        let started = self.started.lock().unwrap();
        let own = started.iter().filter(|((namespace, _), _)| namespace.starts_with(&simulation.name));
        own.map(|((_, name), seconds)| (name.clone(), *seconds)).collect()
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
    }
}

impl Simulation {
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn has_died(&mut self) -> bool {
        self.driver.0.try_wait().unwrap().is_some()
    }

    /// Whether the driver has sent all that its file holds, and waits for the end.
    pub fn has_played_all(&self) -> bool {
        let (all, log) = (events(&self.file), self.log());
        let (applied, deleted): (usize, usize) = all
            .iter()
            .fold((0, 0), |sums, event| (sums.0 + event.applied_objs.len(), sums.1 + event.deleted_objs.len()));
        let counts = ["applying apps/", "applying batch/", "applying v1", "applying autoscaling/"]
            .map(|text| log.matches(text).count());
        counts.iter().sum::<usize>() == applied
            && log.matches("deleting ").count() == deleted
            && log.matches("next event happens").count() == all.len()
    }

    pub fn pods(&self) -> Vec<Value> {
        list(&format!("/api/v1/pods?labelSelector=simkube.io/simulation={}", self.name)).unwrap()
    }

    /// The objects that the file leaves, whose pods are not as many as they should be.
    pub fn lacking(&self) -> Vec<String> {
        let mut last = BTreeMap::new();
        let key = |object: &Value| {
            ["/kind", "/metadata/namespace", "/metadata/name"]
                .map(|path| object.pointer(path).unwrap().as_str().unwrap().to_owned())
        };
        for event in events(&self.file) {
            last.extend(event.applied_objs.into_iter().map(|object| (key(&object), object)));
            event.deleted_objs.iter().for_each(|object| _ = last.remove(&key(object)));
        }
        let pods = self.pods();
        let is_short = |([kind, namespace, name], object): &([String; 3], Value)| {
            let is_own = |pod: &&Value| {
                let owner = pod["metadata"]["ownerReferences"][0]["name"].as_str().unwrap_or_default();
                let own_name = match kind.as_str() {
                    "Pod" => pod["metadata"]["name"].as_str().unwrap(),
                    "Deployment" => owner.rsplit_once('-').unwrap_or_default().0,
                    _ => owner,
                };
                own_name == name && pod["metadata"]["namespace"] == format!("{}-{namespace}", self.name)
            };
            let count = pods.iter().filter(is_own).filter(|pod| pod["status"]["phase"] != "Pending").count() as u64;
            match kind.as_str() {
                "Deployment" | "StatefulSet" | "ReplicaSet" => {
                    count != object["spec"]["replicas"].as_u64().unwrap_or(1)
                }
                "Job" if object["spec"]["suspend"] != true => {
                    count < object["spec"]["parallelism"].as_u64().unwrap_or(1)
                }
                "Pod" | "DaemonSet" => count != 1,
                _ => false,
            }
        };
        last.into_iter().filter(is_short).map(|(key, _)| key.join(" ")).collect()
    }
}
