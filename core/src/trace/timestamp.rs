//! The timestamps in Kubernetes objects.

use serde_json::Value;

/// The time in a field such as `creationTimestamp`. Most such times are whole seconds, so the others are cut to match.
pub fn unix_seconds(timestamp: &Value) -> Option<i64> {
    Some(timestamp.as_str()?.parse::<jiff::Timestamp>().ok()?.as_second())
}
