//! One pod's way from its creation to being ready.

use serde::Serialize;
use serde_json::Value;
use skx_core::unix_seconds;

use super::events::{Event, Pull, pulls};

/// A pod that turns ready this long after its start, with no event left from then, has most likely been ready before.
const LONGEST_FIRST_READINESS: i64 = 3600;

/// What a pod is doing. Each second of a start-up is in one of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// It has no node.
    Scheduling,
    /// One of its images is being pulled.
    ImagePull,
    /// Its sandbox, volumes and init containers are set up, until all containers have started once.
    Start,
    /// Its containers have started, and it is not ready.
    Ready,
    /// From the first to the last time that the kubelet held back a restart or a pull.
    BackOff,
}

impl Phase {
    /// In their usual order.
    pub const ALL: [Self; 5] = [Self::Scheduling, Self::ImagePull, Self::Start, Self::Ready, Self::BackOff];

    /// The name in tables.
    pub fn name(self) -> &'static str {
        ["scheduling", "image pull", "start", "ready", "back-off"][self as usize]
    }
}

/// How far a pod got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It turned ready.
    Ready,
    /// It has ended. Its latency runs to the start of its containers.
    Finished,
    /// It is not ready. Its phases run to the latest time in the dump.
    NotReady,
    /// It has restarted, or turned ready again, and the times of its first start are lost. Or its times contradict
    /// each other.
    Unknown,
    /// Only its events are left, so its phases begin with the first of them.
    Deleted,
}

/// A stretch of one phase.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Span {
    /// The phase.
    pub phase: Phase,
    /// In Unix seconds.
    pub start: i64,
    /// In Unix seconds.
    pub end: i64,
}

/// One pod's start-up.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PodStartup {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Its node, if it has one.
    pub node: Option<String>,
    /// How far it got.
    pub standing: Standing,
    /// In Unix seconds.
    pub created: i64,
    /// From its creation until it was ready, if it is or has finished.
    pub latency_seconds: Option<i64>,
    /// The seconds in each of [`Phase::ALL`].
    #[serde(serialize_with = "by_phase")]
    pub phases: [i64; 5],
    /// The same in time order, without those of no length.
    pub timeline: Vec<Span>,
    /// Whether any of its events is left. Without them, time spent on pulls counts as `start`.
    pub has_events: bool,
    /// The images that it pulled before it was ready.
    pub pulls: Vec<Pull>,
    /// The other pods that pulled on its node at the same time.
    pub pull_overlaps: Vec<String>,
    /// The restarts of its containers.
    pub restarts: u64,
    /// How often the kubelet backed off.
    pub back_offs: u64,
    /// Why a container waits, such as `CrashLoopBackOff`.
    pub waiting: Option<String>,
    /// Whether it started or turned ready before its creation: its node's clock is behind, or it is a static pod.
    pub started_before_creation: bool,
    /// Whether it took too long, or has.
    pub slow: bool,
}

fn by_phase<S: serde::Serializer>(seconds: &[i64; 5], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(Phase::ALL.iter().zip(seconds))
}

impl PodStartup {
    /// `pod` is `None` if it is gone, and then there is an event. `events` are in time order. `now` is the latest time in the dump.
    pub(super) fn new(pod: Option<&Value>, events: &[Event<'_>], now: i64) -> Option<Self> {
        let object = pod.unwrap_or(&Value::Null);
        let metadata = pod.map(|pod| &pod["metadata"]).or(events.first().map(|event| event.subject))?;
        let list = |key: &str| object["status"][key].as_array().into_iter().flatten();
        let since = |kind: &str| {
            list("conditions")
                .find(|own| own["type"] == kind && own["status"] == "True")
                .and_then(|own| unix_seconds(&own["lastTransitionTime"]))
        };
        let of_reason = |reason: &'static str| events.iter().filter(move |event| event.reason == reason);
        let statuses = || list("containerStatuses").chain(list("initContainerStatuses"));
        let restarts = statuses().filter_map(|status| status["restartCount"].as_u64()).fold(0, u64::saturating_add);

        let created = unix_seconds(&metadata["creationTimestamp"]).or(events.first().map(|event| event.first))?;
        let node = object["spec"]["nodeName"].as_str().or(events.iter().find_map(|event| event.node));
        let scheduled =
            since("PodScheduled").or(of_reason("Scheduled").next().map(|event| event.first)).or(node.map(|_| created));
        let (started, ready) = (first_start(object, events), since("Ready"));
        let is_first_readiness = |ready: i64| {
            started.map_or(restarts == 0, |started| !events.is_empty() || ready - started <= LONGEST_FIRST_READINESS)
        };
        let has_ended = matches!(object["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        let started_before_creation = pod.is_some() && started.into_iter().chain(ready).any(|time| time < created);
        let (standing, done) = match (pod, ready, started) {
            (None, ..) => (Standing::Deleted, None),
            _ if started_before_creation && (ready.is_some() || has_ended) => (Standing::Unknown, None),
            // A pod from long ago may have fresh events too, but not that of its scheduling.
            (_, Some(ready), _)
                if is_first_readiness(ready) && (restarts == 0 || of_reason("Scheduled").next().is_some()) =>
            {
                (Standing::Ready, Some(ready))
            }
            (_, Some(_), _) => (Standing::Unknown, None),
            (_, None, Some(started)) if has_ended => (Standing::Finished, Some(started)),
            _ => (Standing::NotReady, None),
        };
        let ended = statuses().flat_map(|status| {
            ["state", "lastState"].map(|state| unix_seconds(&status[state]["terminated"]["finishedAt"]))
        });
        let relevant = events.iter().filter(|event| event.reason != "Killing").map(|event| Some(event.last));
        let last_known = if standing == Standing::Unknown {
            None
        } else {
            relevant.chain(ended).chain([scheduled, started]).flatten().max()
        };
        // The clocks of the control plane and the node may differ.
        let still_going = (standing == Standing::NotReady && !has_ended).then_some(now);
        let end = done.or(still_going.max(last_known)).unwrap_or(created).max(created);

        let mut pulls = pulls(events);
        pulls.retain(|pull| pull.start <= started.unwrap_or(end));
        let waiting = statuses()
            .filter_map(|status| status["state"]["waiting"]["reason"].as_str())
            .min_by_key(|reason| *reason == "PodInitializing");
        let is_backing_off = waiting.is_some_and(|reason| reason.ends_with("BackOff"));
        let mut back_offs: Vec<_> =
            of_reason("BackOff").map(|event| (event.first, if is_backing_off { end } else { event.last })).collect();
        // Events last an hour. Without those of its first start, the status alone shows that the pod is stuck.
        let has_first_events = of_reason("Scheduled").next().is_some();
        let is_crashing = restarts > 0 && started.is_none() && !has_first_events;
        if standing == Standing::NotReady && (is_crashing || (is_backing_off && back_offs.is_empty())) {
            back_offs.push((started.unwrap_or(created), end));
        }
        let timeline = timeline(created..end, scheduled, started, &pulls, &back_offs);
        Some(Self {
            namespace: metadata["namespace"].as_str().unwrap_or("default").to_owned(),
            name: metadata["name"].as_str()?.to_owned(),
            node: node.map(str::to_owned),
            standing,
            created,
            latency_seconds: done.map(|_| end - created),
            phases: Phase::ALL.map(|phase| {
                timeline.iter().filter(|span| span.phase == phase).map(|span| span.end - span.start).sum()
            }),
            timeline,
            has_events: !events.is_empty(),
            pulls,
            pull_overlaps: Vec::new(),
            restarts,
            back_offs: of_reason("BackOff").map(|event| event.count).fold(0, u64::saturating_add),
            waiting: waiting.map(str::to_owned),
            started_before_creation,
            slow: false,
        })
    }

    /// The seconds from its creation to the end of its timeline.
    pub fn seconds(&self) -> i64 {
        self.phases.iter().sum()
    }
}

/// When the last of its containers first started. After a restart only an event can say so.
fn first_start(pod: &Value, events: &[Event<'_>]) -> Option<i64> {
    let by_event = |path: &str| {
        events.iter().find(|event| event.reason == "Started" && event.container() == path).map(|event| event.first)
    };
    let Some(statuses) = pod["status"]["containerStatuses"].as_array() else {
        let paths = events.iter().map(Event::container).filter(|path| path.starts_with("spec.containers{"));
        return paths.map(by_event).collect::<Option<Vec<_>>>()?.into_iter().max();
    };
    let of_container = |status: &Value| {
        let by_status =
            ["running", "terminated"].into_iter().find_map(|state| unix_seconds(&status["state"][state]["startedAt"]));
        let has_restarted = status["restartCount"].as_u64().is_some_and(|count| count > 0);
        let by_status = if has_restarted { None } else { by_status };
        by_status.or_else(|| by_event(&format!("spec.containers{{{}}}", status["name"].as_str()?)))
    };
    statuses.iter().map(of_container).collect::<Option<Vec<_>>>()?.into_iter().max()
}

fn timeline(
    whole: std::ops::Range<i64>,
    scheduled: Option<i64>,
    started: Option<i64>,
    pulls: &[Pull],
    back_offs: &[(i64, i64)],
) -> Vec<Span> {
    let pulls: Vec<(i64, i64)> = pulls.iter().map(|pull| (pull.start, pull.end.unwrap_or(whole.end))).collect();
    let edges = pulls.iter().chain(back_offs).flat_map(|&(start, end)| [start, end]).chain(scheduled).chain(started);
    let mut edges: Vec<i64> = edges.filter(|time| whole.contains(time)).chain([whole.start, whole.end]).collect();
    edges.sort_unstable();
    edges.dedup();
    let mut spans: Vec<Span> = Vec::new();
    for pair in edges.windows(2) {
        let is_in = |stretches: &[(i64, i64)]| stretches.iter().any(|&(start, end)| (start..end).contains(&pair[0]));
        let is_before = |time: Option<i64>| time.is_none_or(|time| pair[0] < time);
        let cases = [
            (is_before(scheduled), Phase::Scheduling),
            (is_in(&pulls), Phase::ImagePull),
            (is_in(back_offs), Phase::BackOff),
            (is_before(started), Phase::Start),
        ];
        let phase = cases.into_iter().find(|(holds, _)| *holds).map_or(Phase::Ready, |(_, phase)| phase);
        match spans.last_mut() {
            Some(last) if last.phase == phase => last.end = pair[1],
            _ => spans.push(Span { phase, start: pair[0], end: pair[1] }),
        }
    }
    spans
}
