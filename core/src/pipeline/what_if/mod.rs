//! Runs a scenario. The walk says what each workload needs at the recorded load, the scenario changes that load, and an
//! autoscaler with the workload's own pace follows it. docs/scenarios.md explains the method.

mod agreement;
mod autoscaled;
mod calibration;
mod follower;
mod plan;

pub(super) use self::autoscaled::Autoscaled;
pub(super) use self::plan::{ArrivalRates, WhatIf, WorkloadPlan};
