//! When the controller of Jobs starts pods, given the lifetimes that SimKube hands out in turn.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde_json::Value;
use skx_core::Lifecycle;

/// How many pods of a Job with this `spec` run at once.
pub(super) fn pods_at_once(spec: &Value) -> u64 {
    spec["parallelism"].as_u64().unwrap_or(1).min(spec["completions"].as_u64().unwrap_or(u64::MAX))
}

/// The pods of one Job after the `recorded` ones, in the order of their start. Each takes a free place, from `start` on,
/// and the next of the `lifetimes`.
pub(super) fn further_pods<'a>(
    spec: &Value,
    start: i64,
    recorded: &[Lifecycle],
    lifetimes: &'a mut dyn Iterator<Item = Option<i64>>,
) -> impl Iterator<Item = Lifecycle> + use<'a> {
    let in_all = spec["completions"].as_u64().unwrap_or(pods_at_once(spec));
    let mut unused_places = pods_at_once(spec);
    // When each place that has had a pod is free again.
    let mut free_at = BinaryHeap::new();
    for pod in recorded {
        if unused_places > 0 {
            unused_places -= 1;
        } else {
            free_at.pop();
        }
        free_at.extend(pod.end.map(Reverse));
    }
    (recorded.len() as u64..in_all).map_while(move |_| {
        let start = if unused_places > 0 { start } else { free_at.pop()?.0 };
        unused_places = unused_places.saturating_sub(1);
        let end = lifetimes.next()?.map(|seconds| start + seconds);
        free_at.extend(end.map(Reverse));
        Some(Lifecycle { start, end })
    })
}
