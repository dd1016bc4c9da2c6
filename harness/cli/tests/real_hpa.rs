//! Holds the `hpa` autoscaler to Kubernetes' own controller, on seeded random demands and behaviours.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use skx_core::fixtures::deployment;
use skx_core::*;

use crate::cluster::Cluster;

const CASES: usize = 20;
const SYNCS: usize = 32;
/// The first syncs come at odd times, so they get the demand that the workload already has.
const WARM_UP: usize = 5;
const OPENING: i64 = 6;
const PERIOD: i64 = 3;
/// Windows and periods go by the wall clock. These lie between two syncs, even if each sync is this late.
const SECONDS: [u32; 3] = [2, 5, 8];
const LONGEST_SYNC: f64 = 3.7;

fn random_rules(stream: &mut Stream) -> Value {
    let policy = |stream: &mut Stream| {
        let (unit, value) = [("Pods", 1), ("Pods", 5), ("Percent", 20), ("Percent", 70)][stream.below(4)];
        json!({ "type": unit, "value": value, "periodSeconds": SECONDS[stream.below(3)] })
    };
    let mut rules = json!({});
    if stream.below(3) > 0 {
        rules["stabilizationWindowSeconds"] = [0, 2, 5, 8][stream.below(4)].into();
    }
    if stream.below(4) > 0 {
        rules["policies"] = (0..=stream.below(2)).map(|_| policy(stream)).collect();
    }
    if stream.below(2) > 0 {
        rules["selectPolicy"] = ["Max", "Min", "Min", "Min", "Disabled"][stream.below(5)].into();
    }
    rules
}

/// One in four has no `behavior`.
fn random_hpa(name: &str, case: usize, stream: &mut Stream) -> Value {
    let metric = json!({ "metric": { "name": name }, "target": { "type": "AverageValue", "averageValue": "1" } });
    let mut spec = json!({
        "scaleTargetRef": { "apiVersion": "apps/v1", "kind": "Deployment", "name": name },
        "minReplicas": 1 + stream.below(3), "maxReplicas": 25 + stream.below(30),
        "metrics": [{ "type": "External", "external": metric }],
    });
    for (bit, direction) in [(1, "scaleUp"), (2, "scaleDown")] {
        if case & bit > 0 {
            spec["behavior"][direction] = random_rules(stream);
        }
    }
    let metadata = json!({ "name": name, "namespace": "shop" });
    json!({ "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec })
}

/// It jumps, drifts about as far as the tolerance, or stays. The metric has three decimals.
fn random_demands(stream: &mut Stream) -> Vec<f64> {
    let mut demand = OPENING as f64;
    let next = |sync: usize| {
        match stream.below(5) {
            _ if sync < WARM_UP => {}
            0 => demand = 50.0 * stream.uniform().powi(2),
            1 | 2 => demand *= 0.8 + 0.4 * stream.uniform(),
            _ => {}
        }
        (1000.0 * demand).round() / 1000.0
    };
    (0..SYNCS).map(next).collect()
}

/// The replicas before each sync, by skx. Like the pipeline, it skips a sync that is not asked for and has no news.
fn simulated(hpa: &Value, demands: &[f64]) -> Vec<i64> {
    let (_, hpa) = Hpa::of(&ObjectKey::of(hpa).unwrap(), hpa).unwrap();
    let (min, max, hpas) = (hpa.min, hpa.max, vec![[(0, Some(hpa))].into_iter().collect()]);
    let options = json!({ "type": "hpa", "sync_period": PERIOD, "downscale_stabilization": SECONDS[1] });
    let workload = ScaledWorkload {
        scale_down_window: None,
        records: vec![DemandRecord::default()],
        hpas,
        changes_load: true,
        timezone: Default::default(),
        load: None,
    };
    let fitted = build_plugin::<dyn Autoscaler>(&options).unwrap().fit(&[workload], Origin::FirstState).unwrap();
    let start = WalkStart { trace: 0, origin: Origin::FirstState, time: 0, end: 1000, lead_in: 0 };
    let (mut controller, mut last) = (
        fitted.start(0, &start, ControllerSeeds { own: Seed(1), of_load: Seed(1) }),
        Decision { replicas: OPENING, next_sync: Some(0) },
    );
    let mut replicas = vec![OPENING];
    for (sync, &demand) in demands.iter().enumerate() {
        let time = sync as i64 * PERIOD;
        if last.next_sync == Some(time) || demand != demands[sync - 1] {
            last = controller.sync(Reading { time, demand, replicas: last.replicas, min, max });
        }
        replicas.push(last.replicas);
    }
    replicas
}

fn wait_for(what: &str, seconds: u64, is_ready: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    while !is_ready() {
        assert!(Instant::now() < deadline, "{what} did not come");
        std::thread::sleep(Duration::from_millis(500));
    }
}

fn serve_metrics(cluster: &mut Cluster) {
    let (port, group) =
        (TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(), "external.metrics.k8s.io");
    std::fs::write(cluster.kubeconfig().with_file_name("metrics.py"), include_str!("hpa_metrics.py")).unwrap();
    assert!(
        cluster
            .command("openssl req -x509 -key key.pem -subj /CN=metrics -out metrics.crt")
            .status()
            .unwrap()
            .success()
    );
    cluster.spawn(&format!("python3 metrics.py {port}"));
    let service = json!({
        "apiVersion": "v1", "kind": "Service", "metadata": { "name": "metrics", "namespace": "shop" },
        "spec": { "type": "ExternalName", "externalName": "127.0.0.1" },
    });
    let api = json!({
        "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": { "name": format!("v1beta1.{group}") },
        "spec": {
            "group": group, "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100,
            "insecureSkipTLSVerify": true, "service": { "name": "metrics", "namespace": "shop", "port": port },
        },
    });
    cluster.apply(&[service, api]).unwrap();
    wait_for("the metrics' API", 120, || {
        cluster.get(&format!("apiservice v1beta1.{group}"))["status"]["conditions"][0]["status"] == "True"
    });
}

#[test]
#[ignore = "needs a Kubernetes control plane"]
fn the_real_controller_takes_the_same_steps() {
    let (mut cluster, mut stream) = (Cluster::start(), Seed(1).stream());
    let names: Vec<String> = (0..CASES).map(|case| format!("case-{case}")).collect();
    let hpas: Vec<Value> = names.iter().enumerate().map(|(case, name)| random_hpa(name, case, &mut stream)).collect();
    let demands: BTreeMap<&String, Vec<f64>> = names.iter().map(|name| (name, random_demands(&mut stream))).collect();
    let results = cluster.write("demands.json", &json!(demands)).with_file_name("syncs.json");
    cluster.add_namespace("shop");
    serve_metrics(&mut cluster);
    cluster
        .apply(&Vec::from_iter(names.iter().map(|name| deployment("shop", name, OPENING as u32, &json!({})))))
        .unwrap();
    cluster.apply(&hpas).unwrap();
    cluster.spawn(&format!(
        "kube-controller-manager --kubeconfig kubeconfig --secure-port=0 --leader-elect=false \
         --controllers horizontalpodautoscaling --horizontal-pod-autoscaler-sync-period={PERIOD}s \
         --horizontal-pod-autoscaler-downscale-stabilization={}s --concurrent-horizontal-pod-autoscaler-syncs={CASES} \
         --kube-api-qps 1000 --kube-api-burst 1000",
        SECONDS[1]
    ));
    wait_for("the last sync", 400, || results.exists());

    let syncs: BTreeMap<String, Vec<(f64, i64)>> = serde_json::from_slice(&std::fs::read(results).unwrap()).unwrap();
    let (mut compared, mut steps) = (0, 0);
    for (name, hpa) in names.iter().zip(&hpas) {
        // After a late sync, the windows hold other syncs than they should.
        let on_time = syncs[name][WARM_UP - 1..].windows(2).take_while(|pair| pair[1].0 - pair[0].0 < LONGEST_SYNC);
        let count = (WARM_UP + on_time.count()).min(SYNCS + 1);
        let real: Vec<i64> = syncs[name][..count].iter().map(|(_, replicas)| *replicas).collect();
        let as_v1 = cluster.get(&format!("horizontalpodautoscalers.v1.autoscaling {name} --namespace shop"));
        for form in [hpa, &as_v1] {
            assert_eq!(simulated(form, &demands[name])[..count], real, "{form} with {:?}", demands[name]);
        }
        compared += count - WARM_UP;
        steps += real.windows(2).filter(|pair| pair[0] != pair[1]).count();
    }
    println!("{compared} syncs with {steps} steps are the same");
    assert!(compared > 100 && steps > 30, "only {compared} syncs with {steps} steps came on time");
}
