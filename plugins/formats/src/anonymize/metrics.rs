//! What is left of an HPA's metrics: their kinds and targets, and no name of a metric, a container or an object.

use serde_json::{Value, json};
use skx_core::Quantity;

/// Each `type`, with the key that has its fields.
const SOURCES: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

pub fn anonymous(metric: &Value) -> Value {
    let Some((kind, key)) = SOURCES.into_iter().find(|(kind, _)| metric["type"] == *kind) else { return json!({}) };
    let (source, mut kept) = (&metric[key], json!({ "target": {} }));
    if source["name"] == "cpu" || source["name"] == "memory" {
        kept["name"] = source["name"].clone();
    }
    for (kind, field) in [("Utilization", "averageUtilization"), ("AverageValue", "averageValue"), ("Value", "value")] {
        let amount = &source["target"][field];
        let is_amount = amount.is_number() || amount.as_str().is_some_and(|text| text.parse::<Quantity>().is_ok());
        if source["target"]["type"] == kind && is_amount {
            kept["target"] = json!({ "type": kind, field: amount });
        }
    }
    json!({ "type": kind, key: kept })
}
