use crate::support::Sandbox;

fn mean(sandbox: &Sandbox, variant: &str, metric: &str) -> f64 {
    let rows = sandbox.csv("out/results.csv");
    rows.iter().find(|row| row["variant"] == variant && row["metric"] == metric).unwrap()["mean"].parse().unwrap()
}

#[test]
fn usage_shapes_are_those_worked_by_hand_and_the_report_is_rebuilt_from_the_store() {
    let sandbox = Sandbox::new();
    sandbox.write("usage.csv", "time,container,cpu,memory\n0,a,1,1Gi\n10,a,3,1Gi\n0,b,4,2Gi\n10,b,4,6Gi\n");
    let dataset =
        "[[datasets]]\nname = 'mine'\nstudy = 'usage-shapes'\nsource = { type = 'usage', files = ['usage.csv'] }\n";
    sandbox.write("shapes.toml", format!("seeds = 1\n{dataset}[[variants]]\nname = 'all'\n"));
    sandbox.ok("run shapes.toml --out out");
    let found =
        ["cpu_mean_cores", "cpu_cv", "memory_mean_gib", "memory_cv"].map(|metric| mean(&sandbox, "all", metric));
    assert_eq!(found, [3.0, 0.25, 2.5, 0.25]);
    let table = sandbox.read("out/table.md");
    std::fs::remove_file(sandbox.path("out/table.md")).unwrap();
    sandbox.ok("report out");
    assert!(table == sandbox.read("out/table.md") && table.contains("## mine\n"));
}

#[test]
fn scheduling_is_among_the_default_metrics_only_where_there_are_nodes() {
    let sandbox = Sandbox::new();
    for nodes in ["", "nodes = 'small'"] {
        let dataset = format!("[[datasets]]\nname = 'a'\nsource = {{ type = 'dsb', runs = 1 }}\n{nodes}");
        sandbox.write("a.toml", format!("seeds = 1\nsamples = 1\n{dataset}\n[[variants]]\nname = 'v'\n"));
        sandbox.ok("run a.toml --out out");
        assert_eq!(sandbox.read("out/results.csv").contains("utilization_error_0"), !nodes.is_empty());
    }
}

#[test]
fn a_study_s_mistakes_are_found_before_any_trial() {
    let sandbox = Sandbox::new();
    let dataset = "[[datasets]]\nname = 'a'\nstudy = 'packing'\nsource = 'simulated-gpu-pods'\nnodes = 'gpu'\n";
    sandbox
        .write("a.toml", format!("{dataset}[[variants]]\nname = 'v'\nset.placement = 'best'\nset.walker = 'markov'\n"));
    sandbox.fails("run a.toml", 2, &["a.toml:8:", "did you mean `best-fit`", "a.toml:9:", "unknown key `walker`"]);
    sandbox.write("b.toml", format!("{}[[variants]]\nname = 'v'\n", dataset.replace("'gpu'", "'gone.csv'")));
    sandbox.fails("run b.toml", 2, &["gone.csv is neither beside"]);
}

#[test]
fn the_three_cluster_experiments_run_without_recorded_data() {
    let sandbox = Sandbox::new();
    sandbox.ok("run scheduling-fidelity --out out --set samples=1");
    assert!(mean(&sandbox, "default", "utilization_error_0") < mean(&sandbox, "pooled-steps", "utilization_error_0"));
    sandbox.ok("run mean-usage --out out --set seeds=1");
    assert!(
        mean(&sandbox, "removed/75", "wait_recorded") > 0.0 && mean(&sandbox, "removed/75", "cpu_error_percent") < 10.0
    );
    assert!(sandbox.read("out/report.html").contains("wait_recorded, against queueing_factor"));
    sandbox.ok("run placement --out out --set seeds=2");
    assert!(mean(&sandbox, "learned", "gpu_allocated_percent") > mean(&sandbox, "best-fit", "gpu_allocated_percent"));
    assert!(mean(&sandbox, "player/learned", "blocks") > 1.5 * mean(&sandbox, "player/random", "blocks"));
}
