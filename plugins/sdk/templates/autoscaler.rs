use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    Autoscaler, Controller, ControllerSeeds, Controllers, Decision, Origin, Reading, Result, ScaledWorkload, Seconds,
    WalkStart,
};

/// Goes straight to the demand, rounded up, and then cools down before it acts again.
///
/// `skx plugin show` prints this comment, and those of the options.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {
    /// The least time between two steps.
    cooldown: Seconds,
}

impl Default for Plugin {
    fn default() -> Self {
        Self { cooldown: Seconds(60) }
    }
}

skx_core::register!(Autoscaler, Plugin);

#[typetag::serde(name = "example-autoscaler")]
impl Autoscaler for Plugin {
    // Each workload comes with its recorded demand, replicas and HPA, for an autoscaler that learns from those.
    fn fit(&self, _: &[ScaledWorkload], _: Origin) -> Result<Box<dyn Controllers>> {
        Ok(Box::new(self.clone()))
    }
}

impl Controllers for Plugin {
    fn describe(&self, _workload: usize) -> String {
        format!("a cooldown of {}", self.cooldown)
    }

    fn start(&self, _workload: usize, start: &WalkStart, _: ControllerSeeds) -> Box<dyn Controller + '_> {
        Box::new(Cooling { cooldown: self.cooldown.0, ready: start.time })
    }
}

struct Cooling {
    cooldown: i64,
    /// When it may next act.
    ready: i64,
}

impl Controller for Cooling {
    fn sync(&mut self, reading: Reading) -> Decision {
        if reading.time < self.ready {
            return Decision { replicas: reading.replicas, next_sync: Some(self.ready) };
        }
        let replicas = (reading.demand.ceil() as i64).clamp(reading.min, reading.max);
        if replicas != reading.replicas {
            self.ready = reading.time + self.cooldown;
        }
        Decision { replicas, next_sync: None }
    }
}
