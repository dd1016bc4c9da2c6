//! What the kubelet's and the scheduler's events say of one pod.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use skx_core::unix_seconds;

/// The pull of one image.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Pull {
    /// The image.
    pub image: String,
    /// In Unix seconds.
    pub start: i64,
    /// When it arrived or first failed; `None` if it had done neither.
    pub end: Option<i64>,
    /// Whether it failed.
    pub failed: bool,
}

/// An event of the core API or of `events.k8s.io`, which may stand for a series of equal ones.
pub(super) struct Event<'a> {
    /// The pod.
    pub subject: &'a Value,
    pub reason: &'a str,
    pub message: &'a str,
    pub node: Option<&'a str>,
    pub first: i64,
    pub last: i64,
    pub count: u64,
}

impl<'a> Event<'a> {
    /// `None` if it is not about a pod, or has no time.
    pub fn of(object: &'a Value) -> Option<Self> {
        let any = |pointers: &[&str]| {
            pointers.iter().filter_map(|pointer| object.pointer(pointer)).find(|value| !value.is_null())
        };
        let subject = any(&["/involvedObject", "/regarding"]).filter(|subject| subject["kind"] == "Pod")?;
        let first = unix_seconds(any(&[
            "/firstTimestamp",
            "/deprecatedFirstTimestamp",
            "/eventTime",
            "/metadata/creationTimestamp",
        ])?)?;
        let last =
            any(&["/series/lastObservedTime", "/lastTimestamp", "/deprecatedLastTimestamp"]).and_then(unix_seconds);
        let (reason, message) =
            (object["reason"].as_str()?, any(&["/message", "/note"]).and_then(Value::as_str).unwrap_or_default());
        let assigned = if reason == "Scheduled" { message.rsplit_once(" to ").map(|(_, node)| node) } else { None };
        Some(Self {
            subject,
            reason,
            message,
            node: assigned.or(any(&["/source/host", "/deprecatedSource/host"]).and_then(Value::as_str)),
            first,
            last: last.unwrap_or(first).max(first),
            count: any(&["/series/count", "/count", "/deprecatedCount"]).and_then(Value::as_u64).unwrap_or(1).max(1),
        })
    }

    /// Such as `spec.containers{web}`.
    pub fn container(&self) -> &'a str {
        self.subject["fieldPath"].as_str().unwrap_or_default()
    }

    fn image(&self) -> Option<&'a str> {
        self.message.split('"').nth(1)
    }
}

/// Each container's first pull, and its last one if the first failed. Events keep no others. They are in time order.
pub(super) fn pulls(events: &[Event<'_>]) -> Vec<Pull> {
    let mut begun = BTreeMap::new();
    for event in events.iter().filter(|event| event.reason == "Pulling") {
        begun.entry((event.container(), event.image().unwrap_or_default())).or_insert(event);
    }
    let mut pulls = Vec::new();
    for ((container, image), start) in begun {
        let ending = |reason: &str| {
            let is_own =
                |event: &&Event<'_>| event.container() == container && event.image().unwrap_or_default() == image;
            events.iter().filter(is_own).find(|event| event.reason == reason && event.first >= start.first)
        };
        let pulled = ending("Pulled").map(|event| event.first);
        let failure = ending("Failed").filter(|failure| pulled.is_none_or(|pulled| failure.first <= pulled));
        let pull = |start: i64, end: Option<i64>, failed: bool| Pull { image: image.to_owned(), start, end, failed };
        pulls.push(pull(start.first, failure.map(|failure| failure.first).or(pulled), failure.is_some()));
        match (failure, pulled) {
            (Some(failure), Some(pulled)) => {
                pulls.push(pull(start.last.clamp(failure.first, pulled), Some(pulled), false))
            }
            (Some(failure), None) if start.last > failure.first => {
                pulls.push(pull(
                    start.last,
                    Some(failure.last).filter(|end| *end >= start.last),
                    failure.last >= start.last,
                ));
            }
            _ => {}
        }
    }
    pulls.sort_by_key(|pull| pull.start);
    pulls
}
