//! Does what Kubernetes' controllers would: turns a trace's objects into pods.

use hashbrown::HashMap;
use serde_json::Value;
use skx_core::{Amounts, Change, Error, Lifecycle, ManifestId, Notes, ObjectId, ObjectKey, Result, Spec, Trace};

use super::pod_size::pod_size;
use super::{Millis, Pod, Workload};

impl Workload {
    /// The pods that `trace` leads to, with times from its start.
    pub fn of_trace(trace: &Trace) -> Result<Self> {
        let catalog = trace.catalog();
        let mut histories = vec![Vec::new(); catalog.objects().len()];
        trace.changes().iter().for_each(|change| histories[change.object.index()].push(change));
        let mut maker = PodMaker { trace, pods: Vec::new(), sizes: HashMap::new(), notes: Notes::default() };
        for ((object, key), history) in catalog.objects().zip(&histories) {
            match (key.api_version.as_str(), key.kind.as_str()) {
                _ if history.is_empty() || catalog.template_paths(key).is_empty() => Ok(()),
                ("apps/v1", "DaemonSet") => {
                    maker.note("DaemonSets are left out", key);
                    Ok(())
                }
                ("apps/v1", _) => maker.keep_replicas(key, history),
                _ => maker.run_to_completion(object, key, history),
            }
            .map_err(|error| error.within(key))?;
        }
        let owners = catalog.objects().map(|(_, key)| key.to_string()).collect();
        let mut workload = Self::new(maker.pods, owners, trace.duration() * 1000);
        workload.notes = maker.notes.into_lines();
        Ok(workload)
    }
}

struct PodMaker<'a> {
    trace: &'a Trace,
    pods: Vec<Pod>,
    sizes: HashMap<(ManifestId, skx_core::ContainerRequests), Amounts>,
    notes: Notes,
}

impl<'a> PodMaker<'a> {
    fn note(&mut self, what: &'static str, key: &ObjectKey) {
        self.notes.count(what, || key.to_string());
    }

    fn since_start(&self, time: i64) -> Millis {
        time.saturating_sub(self.trace.start()).clamp(0, 1 << 41) * 1000
    }

    fn body(&self, spec: &Spec) -> &'a Value {
        self.trace.catalog().manifest(spec.manifest).body()
    }

    /// Of a custom kind with several templates, the first.
    fn template(&self, key: &ObjectKey, spec: &Spec) -> &'a Value {
        let paths = self.trace.catalog().template_paths(key);
        paths.into_iter().find_map(|path| self.body(spec).pointer(path)).unwrap_or(&Value::Null)
    }

    fn size(&mut self, key: &ObjectKey, spec: &Spec) -> Result<Amounts> {
        let id = (spec.manifest, spec.requests.clone());
        if let Some(size) = self.sizes.get(&id) {
            return Ok(*size);
        }
        let size = pod_size(self.template(key, spec), &spec.requests).map_err(Error::Input)?;
        self.sizes.insert(id, size);
        Ok(size)
    }

    fn add(&mut self, pod: &Pod, count: u64) -> Result<()> {
        if count > (Workload::MAX_PODS - self.pods.len()) as u64 {
            return Err(Error::Limit(format!("the trace makes more than {} pods", Workload::MAX_PODS)));
        }
        self.pods.extend(std::iter::repeat_n(pod, count as usize).cloned());
        Ok(())
    }

    /// The newest pods go first, which are also those that wait. A new template replaces all pods at once.
    fn keep_replicas(&mut self, key: &ObjectKey, history: &[&Change]) -> Result<()> {
        let (mut live, mut before): (Vec<usize>, Option<&Spec>) = (Vec::new(), None);
        for change in history {
            let (time, after) = (self.since_start(change.time), change.to.as_ref());
            let wanted = after.map_or(0, |spec| match key.is_workload() {
                true => spec.replicas.into(),
                false => self.body(spec)["spec"]["replicas"].as_u64().unwrap_or(1),
            });
            let is_same_template = before.zip(after).is_some_and(|(old, new)| {
                old.requests == new.requests
                    && (old.manifest == new.manifest || self.template(key, old) == self.template(key, new))
            });
            let kept = if is_same_template { wanted.min(live.len() as u64) } else { 0 };
            live.drain(kept as usize..).for_each(|pod| self.pods[pod].deletion = Some(time));
            if let Some(spec) = after {
                let (first, size) = (self.pods.len(), self.size(key, spec)?);
                self.add(&Pod::new(change.object.index(), size, time), wanted - kept)?;
                live.extend(first..self.pods.len());
            }
            before = after;
        }
        Ok(())
    }

    /// Pods, Jobs, CronJobs and custom kinds: their lifecycles say how long each pod runs.
    fn run_to_completion(&mut self, object: ObjectId, key: &ObjectKey, history: &[&Change]) -> Result<()> {
        let mut recorded: Vec<Lifecycle> = self
            .trace
            .lifecycles()
            .get(&object)
            .into_iter()
            .flat_map(|pods| pods.values().flatten().copied())
            .collect();
        recorded.sort_by_key(|lifecycle| lifecycle.start);
        let lives: Vec<_> = history.split_inclusive(|change| change.to.is_none()).collect();
        let (mut recorded, is_bare) = (&recorded[..], key.template_path() == Some(""));
        for (index, life) in lives.iter().enumerate() {
            let next = lives.get(index + 1).map_or(i64::MAX, |next| next[0].time);
            let own;
            (own, recorded) = recorded.split_at(recorded.partition_point(|lifecycle| lifecycle.start < next));
            let Some(first) = &life[0].to else { continue };
            let deleted = life.last().filter(|last| last.to.is_none()).map(|last| last.time);
            let mut pod = Pod::new(object.index(), self.size(key, first)?, self.since_start(life[0].time));
            pod.deletion = deleted.map(|time| self.since_start(time));
            if own.is_empty() {
                match key.gvk().as_str() {
                    "v1.Pod" => self.add(&pod, 1)?,
                    "batch/v1.Job" => {
                        self.note("Jobs have no lifecycles, and run until they are deleted", key);
                        let count = |field: &str| self.body(first)["spec"][field].as_u64();
                        self.add(
                            &pod,
                            count("parallelism").unwrap_or(1).min(count("completions").unwrap_or(u64::MAX)),
                        )?;
                    }
                    _ => self.note("CronJobs and custom objects have no lifecycles, and make no pod", key),
                }
            }
            for lifecycle in if is_bare { &own[..own.len().min(1)] } else { own } {
                let mut pod = pod.clone();
                if !is_bare {
                    let applied = life.iter().take_while(|change| change.time <= lifecycle.start);
                    pod.size =
                        self.size(key, applied.filter_map(|change| change.to.as_ref()).last().unwrap_or(first))?;
                    pod.arrival = pod.arrival.max(self.since_start(lifecycle.start));
                }
                // A deletion after the pod's end only cleared it away, and must not cut short a pod that had to wait.
                if let Some(end) = lifecycle.end.filter(|end| deleted.is_none_or(|deleted| *end <= deleted)) {
                    (pod.run_time, pod.deletion) =
                        (Some(self.since_start(end) - self.since_start(lifecycle.start)), None);
                }
                self.add(&pod, pod.deletion.is_none_or(|deletion| pod.arrival < deletion).into())?;
            }
        }
        Ok(())
    }
}
