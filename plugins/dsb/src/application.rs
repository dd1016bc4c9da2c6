//! The applications: their services, and the calls that each kind of request makes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Error, Result};

/// Where requests come from.
const CLIENT: &str = "client";

/// A DeathStarBench application.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Application {
    /// 27 services.
    SocialNetwork,
    /// 19 services.
    HotelReservation,
    /// 33 services.
    Media,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CallGraph {
    pub namespace: String,
    /// At a load of 1.
    requests_per_second: f64,
    /// CPU milliseconds a call.
    pub services: BTreeMap<String, f64>,
    operations: BTreeMap<String, Operation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Operation {
    share: f64,
    /// Every call to a service comes before the calls that it makes.
    calls: Vec<(String, String, f64)>,
}

impl Application {
    pub(crate) fn call_graph(self) -> Result<CallGraph> {
        let text = match self {
            Self::SocialNetwork => include_str!("../apps/social-network.toml"),
            Self::HotelReservation => include_str!("../apps/hotel-reservation.toml"),
            Self::Media => include_str!("../apps/media.toml"),
        };
        toml::from_str(text).map_err(|error| Error::plugin("dsb", error))
    }
}

impl CallGraph {
    /// For each operation, the cores that it takes from each service at a load of 1.
    pub fn cores_by_operation(&self) -> Vec<Vec<f64>> {
        let cores = |operation: &Operation| {
            let mut rates = BTreeMap::from([(CLIENT, self.requests_per_second * operation.share)]);
            for (caller, callee, count) in &operation.calls {
                let calls = rates.get(caller.as_str()).unwrap_or(&0.0) * count;
                *rates.entry(callee).or_default() += calls;
            }
            self.services.iter().map(|(name, cost)| rates.get(name.as_str()).unwrap_or(&0.0) * cost / 1000.0).collect()
        };
        self.operations.values().map(cores).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_service_is_called_and_calls_are_in_order() {
        for (application, services) in
            [(Application::SocialNetwork, 27), (Application::HotelReservation, 19), (Application::Media, 33)]
        {
            let graph = application.call_graph().unwrap();
            let cores = graph.cores_by_operation();
            assert_eq!(graph.services.len(), services);
            assert!((0..services).all(|service| cores.iter().any(|operation| operation[service] > 0.0)));
            assert!((graph.operations.values().map(|operation| operation.share).sum::<f64>() - 1.0).abs() < 1e-9);
            for calls in graph.operations.values().map(|operation| &operation.calls) {
                for (index, (caller, callee, _)) in calls.iter().enumerate() {
                    assert!(graph.services.contains_key(callee), "{callee}");
                    assert!(calls[index..].iter().all(|later| later.1 != *caller), "{caller}");
                    assert!(caller == CLIENT || calls[..index].iter().any(|earlier| earlier.1 == *caller), "{caller}");
                }
            }
        }
    }

    #[test]
    fn load_multiplies_along_calls_and_adds_where_they_meet() {
        let text = r#"namespace = "n"
            requests_per_second = 100
            services = { a = 10, b = 5, c = 1 }
            operations.only = { share = 0.5, calls = [["client", "a", 1], ["a", "b", 2], ["a", "c", 1], ["b", "c", 3]] }"#;
        assert_eq!(toml::from_str::<CallGraph>(text).unwrap().cores_by_operation(), [[0.5, 0.5, 0.35]]);
    }
}
