//! What a workload's pods really request, which a LimitRange, an injected sidecar or a VPA may set apart from its template.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

const LISTS: [&str; 2] = ["initContainers", "containers"];
const POD_SPEC: &str = "/spec/template/spec";

/// One Deployment, StatefulSet or DaemonSet.
#[derive(Default)]
pub(super) struct LiveRequests {
    /// As it was last seen.
    workload: Option<Value>,
    /// The containers of each live pod, by uid.
    pods: BTreeMap<String, Value>,
    /// The uids of the pods that were made before the template's requests last changed.
    outdated: HashSet<String>,
    /// Those of most pods. They outlast the pods, since the next ones will get them too.
    usual: Option<Value>,
}

impl LiveRequests {
    pub fn saw_workload(&mut self, workload: Value) {
        let requests = |workload: &Value| workload.pointer(POD_SPEC).map(containers_of).map(|own| requests_of(&own));
        if self.workload.as_ref().is_some_and(|before| requests(before) != requests(&workload)) {
            self.outdated.extend(std::mem::take(&mut self.pods).into_keys());
            self.usual = None;
        }
        self.workload = Some(workload);
    }

    /// A pod's spec, or `None` once it has gone. Gives whether the usual requests changed.
    pub fn saw_pod(&mut self, uid: &str, spec: Option<&Value>) -> bool {
        let changed = match spec.map(containers_of) {
            Some(_) if self.outdated.contains(uid) => false,
            Some(containers) => self.pods.insert(uid.to_owned(), containers.clone()) != Some(containers),
            None => !self.outdated.remove(uid) && self.pods.remove(uid).is_some(),
        };
        if !changed {
            return false;
        }
        let mut votes = BTreeMap::<String, (usize, &Value)>::new();
        self.pods.values().for_each(|own| votes.entry(requests_of(own)).or_insert((0, own)).0 += 1);
        // A tie leaves things as they were.
        let before = self.usual.as_ref().map(requests_of);
        let winner = votes.into_iter().max_by_key(|(requests, (count, _))| (*count, Some(requests) == before.as_ref()));
        let new = winner.filter(|(requests, _)| Some(requests) != before.as_ref());
        new.map(|(_, (_, containers))| self.usual = Some(containers.clone())).is_some()
    }

    /// The workload, with its pods' resources and added containers in its template.
    pub fn workload(&self) -> Option<Value> {
        let mut workload = self.workload.clone()?;
        let (Some(usual), Some(spec)) = (&self.usual, workload.pointer_mut(POD_SPEC)) else { return Some(workload) };
        for list in LISTS {
            let mut containers = spec[list].as_array().cloned().unwrap_or_default();
            for live in usual[list].as_array().into_iter().flatten() {
                match containers.iter_mut().find(|own| own["name"] == live["name"]) {
                    Some(own) if requested(own) == requested(live) => {}
                    Some(own) => own["resources"] = live["resources"].clone(),
                    None => containers.push(live.clone()),
                }
            }
            if !containers.is_empty() {
                spec[list] = containers.into();
            }
        }
        Some(workload)
    }
}

/// Only what a container needs to be scheduled: the rest may refer to volumes that the template lacks.
fn containers_of(spec: &Value) -> Value {
    let slim = |container: &Value| {
        let fields = ["name", "image", "resources", "restartPolicy"].into_iter();
        Map::from_iter(fields.filter_map(|field| Some((field.to_owned(), container.get(field)?.clone()))))
    };
    let list = |name: &str| (name.to_owned(), spec[name].as_array().into_iter().flatten().map(slim).collect());
    Map::from_iter(LISTS.map(list)).into()
}

/// A limit is the request too where there is no other.
fn requested(container: &Value) -> BTreeMap<&String, &Value> {
    ["limits", "requests"].into_iter().filter_map(|part| container["resources"][part].as_object()).flatten().collect()
}

/// A text that is the same for pods that request the same.
fn requests_of(containers: &Value) -> String {
    let all = LISTS.into_iter().filter_map(|list| containers[list].as_array()).flatten();
    all.map(|container| json!([container["name"], requested(container)]).to_string()).collect()
}
