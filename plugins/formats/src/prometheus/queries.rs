//! What to ask a server for, to get all that the `prometheus` format reads.

pub(super) const DEPLOYMENTS: &str = "kube_deployment_spec_replicas";
pub(super) const STATEFUL_SETS: &str = "kube_statefulset_replicas";
pub(super) const DAEMON_SETS: &str = "kube_daemonset_status_desired_number_scheduled";
pub(super) const ROLLOUTS: &str = "rollout_info_replicas_desired";
pub(super) const REQUESTS: &str = "kube_pod_container_resource_requests";
pub(super) const INIT_REQUESTS: &str = "kube_pod_init_container_resource_requests";
pub(super) const INIT_CONTAINERS: &str = "kube_pod_init_container_info";
pub(super) const PHASES: &str = "kube_pod_status_phase";
pub(super) const POD_OWNERS: &str = "kube_pod_owner";
pub(super) const REPLICA_SET_OWNERS: &str = "kube_replicaset_owner";
pub(super) const JOB_OWNERS: &str = "kube_job_owner";
pub(super) const CRON_JOBS: &str = "kube_cronjob_info";
pub(super) const HPA_TARGETS: &str = "kube_horizontalpodautoscaler_info";
/// In the order of [`crate::timeline::Fact::Hpa`].
pub(super) const HPA_SETTINGS: [&str; 3] = [
    "kube_horizontalpodautoscaler_spec_min_replicas",
    "kube_horizontalpodautoscaler_spec_max_replicas",
    "kube_horizontalpodautoscaler_spec_target_metric",
];
pub(super) const HPA_STATUS: &str = "kube_horizontalpodautoscaler_status_target_metric";

/// One query of a range.
pub struct Query {
    /// The metric that it asks for.
    pub metric: &'static str,
    /// In PromQL.
    pub text: String,
    /// Whether a gap in its series means something. If not, the ends of each run of one value say all.
    pub needs_every_sample: bool,
}

/// The queries for these namespaces, or for all if there is none.
pub fn queries(namespaces: &[String]) -> Result<Vec<Query>, String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
    if let Some(name) = namespaces.iter().find(|name| !is_name(name)) {
        return Err(format!("`{name}` is no name of a namespace"));
    }
    let names = namespaces.join("|");
    let query = |metric, labels: &str, needs_every_sample| {
        let all = if names.is_empty() {
            format!("{metric}{{{labels}}}")
        } else {
            // Prometheus renames the label where the exporter's own pod has one of that name.
            let (own, renamed) = (format!("namespace=~\"{names}\""), format!("exported_namespace=~\"{names}\""));
            format!("({metric}{{{own},exported_namespace=\"\",{labels}}} or {metric}{{{renamed},{labels}}})")
        };
        Query { metric, text: if metric == PHASES { format!("{all} == 1") } else { all }, needs_every_sample }
    };
    let of_cpu = r#"metric_name="cpu",metric_target_type="utilization""#;
    let [least, most, target] = HPA_SETTINGS;
    let workloads = [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, ROLLOUTS].map(|metric| query(metric, "", true));
    let plain =
        [REQUESTS, INIT_REQUESTS, POD_OWNERS, REPLICA_SET_OWNERS, JOB_OWNERS, CRON_JOBS, HPA_TARGETS, least, most];
    let filtered = [
        (INIT_CONTAINERS, r#"restart_policy="Always""#),
        (PHASES, r#"phase=~"Failed|Succeeded""#),
        (target, of_cpu),
        (HPA_STATUS, of_cpu),
    ];
    let others = plain.map(|metric| (metric, "")).into_iter().chain(filtered);
    Ok(workloads.into_iter().chain(others.map(|(metric, labels)| query(metric, labels, false))).collect())
}
