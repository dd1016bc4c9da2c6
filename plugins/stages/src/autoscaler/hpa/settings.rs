//! The settings of one HPA, with Kubernetes' defaults filled in.

use skx_core::{Hpa, PolicyUnit, Quantity, ScalingPolicy, ScalingRules, SelectPolicy};

/// The period of the policies that the API server fills in.
const DEFAULT_PERIOD: u32 = 15;

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// Without a `behavior`, Kubernetes reads only the scale-down window and the tolerance.
    pub has_behavior: bool,
    pub up: Direction,
    pub down: Direction,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Direction {
    pub window: i64,
    pub select: SelectPolicy,
    pub policies: Vec<ScalingPolicy>,
    pub tolerance: f64,
}

impl Settings {
    /// Those of an HPA with no `behavior`.
    pub fn defaults(scale_down_window: i64, tolerance: f64) -> Self {
        let [four, all] = [(PolicyUnit::Pods, 4), (PolicyUnit::Percent, 100)].map(|(unit, value)| ScalingPolicy {
            unit,
            value,
            period_seconds: DEFAULT_PERIOD,
        });
        let direction = |window, policies| Direction { window, select: SelectPolicy::Max, policies, tolerance };
        Self { has_behavior: false, up: direction(0, vec![four, all]), down: direction(scale_down_window, vec![all]) }
    }

    /// These, with all that `hpa` sets.
    pub fn with(&self, hpa: &Hpa) -> Self {
        let Some(behavior) = &hpa.behavior else { return self.clone() };
        Self { has_behavior: true, up: self.up.with(&behavior.scale_up), down: self.down.with(&behavior.scale_down) }
    }

    /// Kubernetes takes a window only in a `behavior`, and so then runs its newer form.
    pub fn with_window(self, scale_down_window: Option<i64>) -> Self {
        let Some(window) = scale_down_window else { return self };
        Self { has_behavior: true, down: Direction { window, ..self.down }, ..self }
    }
}

impl Direction {
    fn with(&self, rules: &Option<ScalingRules>) -> Self {
        let Some(rules) = rules.clone() else { return self.clone() };
        // JSON has a quantity as a number or a string.
        let tolerance =
            rules.tolerance.and_then(|own| own.to_string().trim_matches('"').parse::<Quantity>().ok()?.millis());
        Self {
            window: rules.stabilization_window_seconds.map_or(self.window, i64::from),
            select: rules.select_policy.unwrap_or(self.select),
            policies: rules.policies.filter(|own| !own.is_empty()).unwrap_or_else(|| self.policies.clone()),
            tolerance: tolerance.map_or(self.tolerance, |millis| millis as f64 / 1000.0),
        }
    }

    /// For how long a step counts against its policies.
    pub fn longest_period(&self) -> i64 {
        self.policies.iter().map(|policy| policy.period_seconds.into()).max().unwrap_or(0)
    }
}
