//! Turns what the watches of one cluster report into a trace.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use skx_core::{Gauge, Hpa, Lifecycle, ObjectKey, StepSeries, Trace, TraceBuilder, unix_seconds};

use super::live_requests::LiveRequests;

#[derive(Default)]
pub(super) struct Recording {
    /// Its clock starts with [`Recording::advance`]. What is seen before that is the opening.
    builder: TraceBuilder,
    start: Option<i64>,
    now: i64,
    /// The uid of each object that exists, and whether it is in the trace.
    live: HashMap<ObjectKey, (String, bool)>,
    /// The CronJob of each Job that has one.
    cron_jobs: HashMap<ObjectKey, ObjectKey>,
    /// By uid.
    pods: BTreeMap<String, PodLife>,
    /// The uids of the pods that had ended before the recording began. Each new list has them again.
    ended_before: HashSet<String>,
    /// Of each object of the `apps` group.
    requests: HashMap<ObjectKey, LiveRequests>,
    /// The object of the `apps` group that each live pod belongs to, by uid.
    workload_of_pod: HashMap<String, ObjectKey>,
    /// What each workload's HPA has seen.
    utilization: HashMap<ObjectKey, StepSeries<f64>>,
}

struct PodLife {
    owner: ObjectKey,
    lifecycle: Lifecycle,
}

/// The recorded object whose controller made this one, and which will make it again in a replay.
fn owner_of(key: &ObjectKey, object: &Value) -> Option<ObjectKey> {
    let owner = object["metadata"]["ownerReferences"].as_array()?.iter().find(|owner| owner["controller"] == true)?;
    let (version, kind, name) = (owner["apiVersion"].as_str()?, owner["kind"].as_str()?, owner["name"].as_str()?);
    match (key.kind.as_str(), version, kind) {
        ("Pod", "apps/v1", "ReplicaSet") => {
            let hash = object["metadata"]["labels"]["pod-template-hash"].as_str()?;
            Some(ObjectKey::new(version, "Deployment", &key.namespace, name.strip_suffix(hash)?.strip_suffix('-')?))
        }
        ("Pod", "apps/v1", "StatefulSet" | "DaemonSet")
        | ("Pod", "batch/v1", "Job")
        | ("Job", "batch/v1", "CronJob") => Some(ObjectKey::new(version, kind, &key.namespace, name)),
        _ => None,
    }
}

fn has_ended(object: &Value) -> bool {
    let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    let mut final_ones =
        conditions.filter(|condition| condition["type"] == "Complete" || condition["type"] == "Failed");
    matches!(object["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
        || final_ones.any(|condition| condition["status"] == "True")
}

/// The utilization of CPU in an HPA's status, in percent.
fn utilization_of(hpa: &Value) -> Option<f64> {
    let metrics = hpa["status"]["currentMetrics"].as_array()?.iter();
    let sources = metrics.flat_map(|metric| [&metric["resource"], &metric["containerResource"]]);
    sources.filter(|source| source["name"] == "cpu").find_map(|source| source["current"]["averageUtilization"].as_f64())
}

impl Recording {
    /// Moves the clock, but never back.
    pub fn advance(&mut self, time: i64) -> Result<(), String> {
        self.now = self.now.max(time);
        self.start.get_or_insert(self.now);
        self.builder.advance(self.now)
    }

    /// An object was listed, added or changed.
    pub fn saw(&mut self, mut object: Value) -> Result<(), String> {
        let (key, uid) = (ObjectKey::of(&object)?, object["metadata"]["uid"].as_str().unwrap_or_default().to_owned());
        if !object["metadata"]["deletionTimestamp"].is_null() {
            self.lost(&key, &uid);
            return Ok(());
        }
        if let Some((earlier, _)) = self.live.get(&key).filter(|(known, _)| *known != uid).cloned() {
            self.lost(&key, &earlier);
        }
        // A gated Pod asks for no node yet, so it arrives when its last gate is lifted.
        let is_gated =
            key.kind == "Pod" && object["spec"]["schedulingGates"].as_array().is_some_and(|gates| !gates.is_empty());
        if is_gated || (key.is_autoscaler() && Hpa::of(&key, &object).is_none()) {
            return Ok(());
        }
        let owner = owner_of(&key, &object);
        if key.kind == "Pod" {
            self.follow_pod(&uid, owner.clone().unwrap_or(key.clone()), &object);
            if let Some(workload) = owner.clone().filter(|owner| owner.api_version == "apps/v1") {
                self.workload_of_pod.insert(uid.clone(), workload);
                self.follow_requests(&uid, (!has_ended(&object)).then_some(&object["spec"]))?;
            }
        } else if key.api_version == "apps/v1" {
            let requests = self.requests.entry(key.clone()).or_default();
            requests.saw_workload(object);
            object = requests.workload().unwrap_or_default();
        } else if let Some(((workload, _), percent)) = Hpa::of(&key, &object).zip(utilization_of(&object)) {
            self.utilization.entry(workload).or_default().push(self.now, percent);
        } else if let Some(owner) = &owner {
            self.cron_jobs.insert(key.clone(), owner.clone());
        }
        // What ended before the recording would run again in a replay.
        let is_wanted = owner.is_none() && !(self.start.is_none() && has_ended(&object));
        let is_new = !self.live.contains_key(&key);
        let is_recorded = self.live.entry(key.clone()).or_insert((uid, is_wanted)).1;
        // A Pod cannot be applied again with another spec.
        if is_recorded && (is_new || key.kind != "Pod") {
            self.builder.apply(object)?;
        }
        Ok(())
    }

    /// Applies a pod's workload again if the pod changes what most of its pods request.
    fn follow_requests(&mut self, uid: &str, spec: Option<&Value>) -> Result<(), String> {
        let Some(key) = self.workload_of_pod.get(uid) else { return Ok(()) };
        let requests = self.requests.entry(key.clone()).or_default();
        if requests.saw_pod(uid, spec)
            && let Some(workload) = requests.workload()
        {
            self.builder.apply(workload)?;
        }
        Ok(())
    }

    fn follow_pod(&mut self, uid: &str, owner: ObjectKey, pod: &Value) {
        let statuses = || {
            ["initContainerStatuses", "containerStatuses"]
                .into_iter()
                .filter_map(|list| pod["status"][list].as_array())
                .flatten()
        };
        let times = |field: &'static str| {
            statuses()
                .flat_map(move |status| {
                    ["running", "terminated"].map(|state| unix_seconds(&status["state"][state][field]))
                })
                .flatten()
        };
        let is_over = has_ended(pod);
        if is_over && self.start.is_none() {
            self.pods.remove(uid);
            self.ended_before.insert(uid.to_owned());
        }
        let has_run = pod["status"]["phase"] == "Running" || is_over;
        if has_run && !self.pods.contains_key(uid) && !self.ended_before.contains(uid) {
            let start = times("startedAt").min().or(unix_seconds(&pod["status"]["startTime"])).unwrap_or(self.now);
            self.pods.insert(uid.to_owned(), PodLife { owner, lifecycle: Lifecycle { start, end: None } });
        }
        if is_over {
            self.end_pod(uid, times("finishedAt").max().unwrap_or(self.now));
        }
    }

    /// SimKube ends a pod after its recorded time. The pods of `apps` kinds end when their replicas or template change,
    /// which a replay does itself, so they get no end.
    fn end_pod(&mut self, uid: &str, time: i64) {
        if let Some(PodLife { lifecycle, .. }) = self.pods.get_mut(uid).filter(|pod| pod.owner.api_version != "apps/v1")
        {
            lifecycle.end.get_or_insert(time.max(lifecycle.start));
        }
    }

    /// An object was deleted, or has begun to be.
    pub fn lost(&mut self, key: &ObjectKey, uid: &str) {
        self.end_pod(uid, self.now);
        // The requests of the pods that are left have been read before, or were reported then.
        _ = self.follow_requests(uid, None);
        self.workload_of_pod.remove(uid);
        if self.live.get(key).is_some_and(|(known, _)| known == uid) {
            self.live.remove(key);
            self.requests.remove(key);
            if let Some(object) = self.builder.catalog().find(key) {
                self.builder.set(object, None);
            }
        }
    }

    /// A new list of one kind in one namespace had only these uids. The others were deleted unseen.
    pub fn keep_only(&mut self, kind: &str, namespace: &str, uids: &HashSet<String>) {
        let is_gone = |(key, (uid, _)): &(&ObjectKey, &(String, bool))| {
            key.kind == kind && key.namespace == namespace && !uids.contains(uid)
        };
        let gone: Vec<_> = self.live.iter().filter(is_gone).map(|(key, (uid, _))| (key.clone(), uid.clone())).collect();
        gone.iter().for_each(|(key, uid)| self.lost(key, uid));
    }

    /// The trace so far.
    pub fn trace(&self) -> Result<Trace, String> {
        let mut builder = self.builder.clone();
        let mut pods: Vec<&PodLife> = self.pods.values().collect();
        pods.sort_by_key(|pod| pod.lifecycle.start);
        for pod in pods {
            if let Some(owner) = builder.catalog().find(self.cron_jobs.get(&pod.owner).unwrap_or(&pod.owner)) {
                // SimKube ignores the hash of a built-in kind's pods.
                builder.add_lifecycle(owner, 0, pod.lifecycle)?;
            }
        }
        for (key, utilization) in &self.utilization {
            if let Some(workload) = builder.catalog().find(key) {
                builder.set_gauge(workload, Gauge { utilization: utilization.clone(), ..Gauge::default() })?;
            }
        }
        builder.finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(version: &str, kind: &str, name: &str, owner: Option<(&str, &str, &str)>) -> Value {
        let owners = owner.map(
            |(version, kind, name)| json!([{ "apiVersion": version, "kind": kind, "name": name, "controller": true }]),
        );
        let metadata = json!({ "name": name, "namespace": "n", "uid": name, "ownerReferences": owners, "labels": { "pod-template-hash": "abc" } });
        json!({ "apiVersion": version, "kind": kind, "metadata": metadata, "spec": {} })
    }

    fn pod(name: &str, owner: Option<(&str, &str, &str)>, phase: &str) -> Value {
        let mut pod = object("v1", "Pod", name, owner);
        pod["status"] = json!({ "phase": phase });
        pod
    }

    #[test]
    fn only_what_no_recorded_controller_makes_is_applied_and_pods_count_for_their_top_owner() {
        let (mut recording, of_job, of_set) =
            (Recording::default(), Some(("batch/v1", "Job", "job")), Some(("apps/v1", "ReplicaSet", "web-abc")));
        let opening = [
            pod("old", None, "Succeeded"),
            pod("web-1", of_set, "Running"),
            object("apps/v1", "Deployment", "web", None),
            object("batch/v1", "CronJob", "cron", None),
        ];
        opening.into_iter().for_each(|object| recording.saw(object).unwrap());
        let later = [
            (100, pod("old", None, "Succeeded")),
            (110, pod("job-1", of_job, "Running")),
            (105, object("batch/v1", "Job", "job", Some(("batch/v1", "CronJob", "cron")))),
            (120, pod("driver", Some(("spark.example/v1", "App", "x")), "Running")),
            (130, pod("job-1", of_job, "Succeeded")),
        ];
        for (time, object) in later {
            recording.advance(time).and_then(|()| recording.saw(object)).unwrap();
        }
        recording.advance(140).unwrap();
        recording.keep_only("Pod", "n", &HashSet::new());

        let trace = recording.trace().unwrap();
        let name = |object| trace.catalog().key(object).name.as_str();
        let changes: Vec<_> =
            trace.changes().iter().map(|change| (change.time, name(change.object), change.to.is_some())).collect();
        assert_eq!(changes, [(100, "web", true), (100, "cron", true), (120, "driver", true), (140, "driver", false)]);
        let lives: Vec<_> = trace
            .lifecycles()
            .iter()
            .map(|(owner, lists)| (name(*owner), lists[&0][0].start, lists[&0][0].end))
            .collect();
        assert_eq!(lives, [("web", 100, None), ("cron", 110, Some(130)), ("driver", 120, Some(140))]);
    }

    #[test]
    fn a_workload_has_the_requests_of_most_live_pods_and_the_utilization_of_its_hpa() {
        let containers = |all: &[(&str, &str)]| {
            let container =
                |(name, cpu): &(&str, &str)| json!({ "name": name, "resources": { "requests": { "cpu": cpu } } });
            json!({ "containers": Vec::from_iter(all.iter().map(container)) })
        };
        let web = |cpu| {
            let mut web = object("apps/v1", "Deployment", "web", None);
            web["spec"]["template"]["spec"] = containers(&[("app", cpu)]);
            web
        };
        let live = |name, cpu| {
            let mut pod = pod(name, Some(("apps/v1", "ReplicaSet", "web-abc")), "Running");
            pod["spec"] = containers(&[("app", cpu), ("proxy", "100m")]);
            pod
        };
        let hpa = |percent| {
            let mut hpa = object("autoscaling/v2", "HorizontalPodAutoscaler", "web", None);
            hpa["spec"] = json!({ "scaleTargetRef": { "kind": "Deployment", "name": "web" }, "maxReplicas": 9 });
            hpa["status"]["currentMetrics"] =
                json!([{ "resource": { "name": "cpu", "current": { "averageUtilization": percent } } }]);
            hpa
        };
        let mut recording = Recording::default();
        [live("a", "1"), web("1"), live("b", "1"), hpa(40)].into_iter().for_each(|own| recording.saw(own).unwrap());
        // A VPA resizes the pods one by one. Then the template changes, and its old pods no longer count.
        let later = [
            (100, hpa(40)),
            (110, live("a", "2")),
            (120, live("b", "2")),
            (125, hpa(75)),
            (130, web("4")),
            (130, live("c", "4")),
            (140, live("a", "2")),
        ];
        for (time, object) in later {
            recording.advance(time).and_then(|()| recording.saw(object)).unwrap();
        }
        let trace = recording.trace().unwrap();
        let (web, gauge) = trace.gauges().first_key_value().unwrap();
        assert_eq!(gauge.utilization.points(), [(100, 40.0), (125, 75.0)]);
        let cpu = |spec: &skx_core::Spec| spec.requests.iter().map(|own| own[skx_core::Resource::Cpu]).sum::<i64>();
        let changes = trace.changes().iter().filter(|change| change.object == *web);
        assert_eq!(
            Vec::from_iter(changes.map(|own| (own.time, cpu(own.to.as_ref().unwrap())))),
            [(100, 1100), (120, 2100), (130, 4100)]
        );
    }

    #[test]
    fn a_new_list_adds_no_pod_that_ended_before_the_recording() {
        let (mut recording, of_job) = (Recording::default(), Some(("batch/v1", "Job", "job")));
        let listed = [object("batch/v1", "Job", "job", None), pod("old", of_job, "Succeeded")];
        listed.iter().for_each(|object| recording.saw(object.clone()).unwrap());
        recording.advance(100).unwrap();
        let listed_again = listed.into_iter().chain([pod("ran-unseen", of_job, "Succeeded")]);
        listed_again.for_each(|object| recording.saw(object).unwrap());
        assert_eq!(recording.trace().unwrap().lifecycles().values().flat_map(BTreeMap::values).flatten().count(), 1);
    }

    #[test]
    fn the_late_deletion_of_an_old_object_leaves_its_namesake() {
        let (mut recording, first) = (Recording::default(), object("batch/v1", "Job", "job", None));
        let mut second = first.clone();
        second["metadata"]["uid"] = json!("another");
        for (time, object) in [(0, first.clone()), (10, second)] {
            recording.advance(time).and_then(|()| recording.saw(object)).unwrap();
        }
        recording.lost(&ObjectKey::of(&first).unwrap(), "job");
        let changes: Vec<_> =
            recording.trace().unwrap().changes().iter().map(|change| (change.time, change.to.is_some())).collect();
        assert_eq!(changes, [(0, true), (10, false), (10, true)]);
    }
}
