mod controller;
mod learned;
mod settings;

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    Autoscaler, Controller, ControllerSeeds, Controllers, Hpa, Origin, Reading, Result, ScaledWorkload, Seconds, Share,
    StepSeries, WalkStart,
};

use self::controller::HpaController;
use self::settings::Settings;

/// The algorithm of Kubernetes' HorizontalPodAutoscaler, in both its forms: with a `behavior` and without.
///
/// It wants the demand, rounded up, unless that is within the tolerance of the replicas that there are. The
/// stabilization windows and the policies then limit the step. A workload has the settings of its recorded HPA. Without
/// one, they are learned from its steps. A workload that slept at 0 replicas in the input does so again once its demand
/// has been 0 for the scale-down window, and wakes when it has any, as under KEDA.
///
/// The options are the flags of kube-controller-manager.
///
/// Reference: Kubernetes 1.34, `pkg/controller/podautoscaler`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HorizontalPodAutoscaler {
    /// The time between two looks at the demand.
    sync_period: Seconds,
    /// The scale-down window of an HPA that sets none.
    downscale_stabilization: Seconds,
    /// The share by which the demand may be off before an HPA acts, unless it sets its own.
    tolerance: Share,
}

impl Default for HorizontalPodAutoscaler {
    fn default() -> Self {
        Self {
            sync_period: Seconds(15),
            downscale_stabilization: Seconds(Hpa::SCALE_DOWN_WINDOW),
            tolerance: Share(0.1),
        }
    }
}

skx_core::register!(Autoscaler, HorizontalPodAutoscaler);

#[typetag::serde(name = "hpa")]
impl Autoscaler for HorizontalPodAutoscaler {
    fn fit(&self, workloads: &[ScaledWorkload], _: Origin) -> Result<Box<dyn Controllers>> {
        let defaults = Settings::defaults(self.downscale_stabilization.0, self.tolerance.0);
        let workload = |(own, learned): (&ScaledWorkload, Settings)| {
            let settings = |hpa: &Hpa| defaults.with(hpa).with_window(own.scale_down_window);
            let of_trace = |hpas: &StepSeries<Option<Hpa>>| {
                hpas.points().iter().map(|(time, hpa)| (*time, hpa.as_ref().map(settings))).collect()
            };
            Workload {
                known: own.hpas.iter().map(of_trace).collect(),
                learned: learned.with_window(own.scale_down_window),
                sleeps: own.sleeps(),
            }
        };
        let workloads = workloads.iter().zip(learned::settings(workloads, &defaults)).map(workload).collect();
        Ok(Box::new(Hpas { sync_period: self.sync_period.0, workloads }))
    }
}

struct Hpas {
    sync_period: i64,
    workloads: Vec<Workload>,
}

struct Workload {
    /// By input trace, the settings of its HPA. The learned ones hold where it has none.
    known: Vec<StepSeries<Option<Settings>>>,
    learned: Settings,
    sleeps: bool,
}

impl Controllers for Hpas {
    fn describe(&self, workload: usize) -> String {
        let is_known = self.workloads[workload].known.iter().any(|settings| !settings.points().is_empty());
        if is_known { "the recorded HPA" } else { "an HPA with learned settings" }.to_owned()
    }

    fn start(&self, workload: usize, start: &WalkStart, _: ControllerSeeds) -> Box<dyn Controller + '_> {
        let Workload { known, learned, sleeps } = &self.workloads[workload];
        Box::new(HpaController::new(
            &known[start.trace],
            learned,
            *sleeps,
            self.sync_period,
            start.time + start.lead_in,
        ))
    }
}

/// Gives `take` the place of each value of a demand, and the replicas that an HPA under the usual flags makes of it. That
/// is synced every `period` seconds, or as usual if that is less often.
pub fn follow(
    hpa: &Hpa,
    demand: impl Iterator<Item = (i64, f64)>,
    mut replicas: i64,
    period: i64,
    mut take: impl FnMut(usize, i64) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let flags = HorizontalPodAutoscaler::default();
    let settings = Settings::defaults(flags.downscale_stabilization.0, flags.tolerance.0).with(hpa);
    let (unknown, period, mut demand) = (StepSeries::default(), period.max(flags.sync_period.0), demand.peekable());
    let mut time = demand.peek().map_or(0, |(start, _)| *start);
    let (mut controller, mut next_sync) = (HpaController::new(&unknown, &settings, hpa.min == 0, period, time), None);
    let mut before = 0.0;
    for (index, (since, demand)) in demand.enumerate() {
        let mut sync = |time: i64, demand: f64| {
            let decision =
                controller.sync(Reading { time, demand, replicas, min: hpa.min.max(1).min(hpa.max), max: hpa.max });
            replicas = decision.replicas;
            decision.next_sync
        };
        // Each value is read at the sync that is nearest to it.
        let nearest = time + (since - time + period / 2) / period * period;
        while let Some(due) = next_sync.filter(|due| *due < nearest) {
            next_sync = sync(due, before);
        }
        (time, next_sync, before) = (nearest, sync(nearest, demand), demand);
        take(index, replicas)?;
    }
    ControlFlow::Continue(())
}
