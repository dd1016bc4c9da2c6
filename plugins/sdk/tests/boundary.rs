//! The oracle for the C interface is the same plugin, called directly.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skx_cluster::{Replay, Workload};
use skx_core::*;
use skx_metrics as _;
use skx_sdk::{LIBRARY_KINDS, Library, conformance};
use skx_stages as _;

/// Breaks a law of each trait that it implements.
#[derive(Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Broken {}

register!(StatsExtractor, Broken);
register!(ActionSet, Broken);
register!(OrderingHeuristic, Broken);
register!(Contractor, Broken);
register!(Walker, Broken);
register!(Resampler, Broken);
register!(Metric, Broken);
register!(Placement, Broken);

#[typetag::serde(name = "broken")]
impl StatsExtractor for Broken {
    fn extract(&self, _: &Observations) -> Result<Box<dyn Statistics>> {
        Ok(Box::new(Self {}))
    }
}

impl Statistics for Broken {
    fn weight(&self, _: &Scope, _: &Transition<'_>) -> f64 {
        1.0
    }

    fn mean_wait(&self, _: &Scope, _: &Transition<'_>) -> f64 {
        1.0
    }

    fn draw_wait(&self, _: &Scope, _: f64, _: &mut Stream) -> f64 {
        panic!("no wait")
    }
}

#[typetag::serde(name = "broken")]
impl ActionSet for Broken {
    fn prepare(&self, _: &Observations) -> Result<Box<dyn Actions>> {
        Ok(Box::new(Self {}))
    }
}

impl Actions for Broken {
    fn list(&self, _: &Scope, _: &[i64], out: &mut ActionList) {
        out.push(&[Edit { field: 999, from: 0, to: 1 }]);
    }
}

#[typetag::serde(name = "broken")]
impl OrderingHeuristic for Broken {
    fn start(&self, chain: &Chain, _: &WorkGraph, _: Seed) -> Result<Box<dyn RemovalQueue>> {
        Ok(FixedOrder::queue(chain.nodes().take(1).collect()))
    }
}

#[typetag::serde(name = "broken")]
impl Contractor for Broken {
    fn start(&self, _: &Chain) -> Result<Box<dyn Contraction>> {
        Ok(Box::new(Self {}))
    }
}

impl Contraction for Broken {
    fn bypass(&mut self, graph: &mut WorkGraph, _: Node) {
        graph.remove(0);
    }
}

#[typetag::serde(name = "broken")]
impl Walker for Broken {
    fn prepare(&self, _: &Observations) -> Result<Box<dyn Walks>> {
        Ok(Box::new(Self {}))
    }
}

impl Walks for Broken {
    fn walk(&self, _: &Walk<'_>, emit: &mut dyn FnMut(Step) -> std::ops::ControlFlow<()>) -> Result<()> {
        (0..2).for_each(|_| _ = emit(Step { time: 5, scope: 0, node: Node::MAX }));
        Ok(())
    }
}

#[typetag::serde(name = "broken")]
impl Metric for Broken {
    fn score(&self, _: &Comparison<'_>) -> Vec<Score> {
        vec![Score::new("nothing", Ok(f64::NAN))]
    }

    fn needs_nodes(&self) -> bool {
        panic!("no nodes")
    }

    fn goal(&self, _: &str) -> Option<Goal> {
        panic!("no goal")
    }
}

#[typetag::serde(name = "broken")]
impl Placement for Broken {
    fn start(&self, _: &PlacementTask) -> Result<Box<dyn Placer>> {
        Ok(Box::new(Self {}))
    }
}

#[typetag::serde(name = "broken")]
impl Resampler for Broken {
    fn continuation(&self, prefix: &Trace, _: i64, _: Seed) -> Result<Trace> {
        Ok(prefix.clone())
    }
}

register!(LoadModel, Broken);
register!(Autoscaler, Broken);
register!(ArrivalModel, Broken);
register!(Forecaster, Broken);

#[typetag::serde(name = "broken")]
impl Forecaster for Broken {
    fn draw(&self, history: LoadHistory, _: Seed) -> Box<dyn Iterator<Item = f64>> {
        Box::new(std::iter::once(history.present()))
    }
}

#[typetag::serde(name = "broken")]
impl LoadModel for Broken {
    fn fit(&self, _: &Observations, _: &Scenario) -> Result<Box<dyn Loads>> {
        Ok(Box::new(Self {}))
    }
}

impl Loads for Broken {
    fn list(&self) -> Vec<Load> {
        vec![Load { description: String::new(), followers: vec![ObjectId(0); 2], is_traffic: false, probability: 1.0 }]
    }

    fn recorded(&self, _: ObjectId) -> Vec<DemandRecord> {
        Vec::new()
    }

    fn draw(&self, _: &WalkStart, _: Seed) -> Box<dyn Demands> {
        panic!("no demand")
    }
}

#[typetag::serde(name = "broken")]
impl Autoscaler for Broken {
    fn fit(&self, _: &[ScaledWorkload], _: Origin) -> Result<Box<dyn Controllers>> {
        Ok(Box::new(Self {}))
    }
}

impl Controllers for Broken {
    fn describe(&self, _: usize) -> String {
        String::new()
    }

    fn start(&self, _: usize, _: &WalkStart, _: ControllerSeeds) -> Box<dyn Controller> {
        Box::new(Self {})
    }
}

impl Controller for Broken {
    fn sync(&mut self, reading: Reading) -> Decision {
        Decision { replicas: 1, next_sync: Some(reading.time) }
    }
}

#[typetag::serde(name = "broken")]
impl ArrivalModel for Broken {
    fn fit(&self, _: &ArrivalStream) -> Result<Option<Box<dyn Arrivals>>> {
        Ok(Some(Box::new(Self {})))
    }
}

impl Arrivals for Broken {
    fn draw(
        &self,
        start: &WalkStart,
        _: f64,
        _: &mut Stream,
        emit: &mut dyn FnMut(i64, usize) -> std::ops::ControlFlow<()>,
    ) {
        [2, 1].into_iter().for_each(|after| _ = emit(start.time + after, 0));
    }

    fn draw_life(&self, object: usize, _: i64, _: &WalkStart, _: &mut Stream) -> usize {
        object
    }
}

impl Placer for Broken {
    fn place(&mut self, _: Amounts, _: &Cluster) -> Slot {
        Slot { node: 0, gpu: None }
    }
}

/// Two services with requests, busy enough for a context and a clock to be learned.
fn input() -> Trace {
    let (requests, mut stream) = (json!({ "requests": { "cpu": "1" } }), Seed(1).stream());
    let object = |step: i64| {
        let time = if step < 2 { 0 } else { step * step / 8 + 1 + stream.below(40) as i64 };
        (time, fixtures::deployment("n", ["a", "b"][step as usize % 2], 1 + stream.below(5) as u32, &requests))
    };
    fixtures::trace_of((0..400).map(object), 21_000).unwrap()
}

fn config(changes: &Value) -> Config {
    let mut settings = json!({
        "scope": "cluster", "stats": "context", "actions": "atomic", "ordering": "min-fill", "walker": "clocked",
        "expand": { "depth": 1 }, "contract": "exact", "phases": 2,
        "load": "none", "autoscaler": "auto", "arrivals": "resample",
    });
    settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    Config::from_settings(settings).unwrap()
}

/// Replaces the plugins of these kinds with the same ones, reached through the C interface.
fn across(mut config: Config, kinds: &[PluginKind]) -> Config {
    fn cross<T: PluginTrait + ?Sized>(plugin: &mut Box<T>, kinds: &[PluginKind]) {
        if kinds.contains(&T::KIND) {
            *plugin = Library::of_this_program().unwrap().build(&json!(plugin)).unwrap();
        }
    }
    cross(&mut config.load, kinds);
    cross(&mut config.autoscaler, kinds);
    cross(&mut config.arrivals, kinds);
    cross(&mut config.stats, kinds);
    cross(&mut config.actions, kinds);
    cross(&mut config.walker, kinds);
    for phase in &mut config.phases {
        cross(&mut phase.ordering, kinds);
        cross(&mut phase.contract.contractor, kinds);
    }
    config
}

fn generate(config: Config) -> Result<(Model, Vec<Trace>)> {
    let mut options = BuildOptions::new(Origin::LastState, Seed(7));
    options.keep_phases = true;
    let model = Model::build(vec![input()], Arc::new(config), options)?;
    let samples = (0..2).map(|index| Trace::collect(&model.sample(index, Length::AsInput)?)).collect::<Result<_>>()?;
    Ok((model, samples))
}

fn offered(is_broken: bool) -> impl Iterator<Item = &'static PluginInfo> {
    plugins()
        .into_iter()
        .filter(move |plugin| LIBRARY_KINDS.contains(&plugin.kind) && (plugin.name == "broken") == is_broken)
}

fn stages() -> impl Iterator<Item = &'static PluginInfo> {
    let others = [PluginKind::Metric, PluginKind::Placement, PluginKind::Resampler, PluginKind::Forecaster];
    offered(false).filter(move |plugin| !others.contains(&plugin.kind))
}

#[test]
fn each_forecaster_gives_the_same_through_the_interface() {
    let run: Vec<f64> = (0..90).map(|step| f64::from(step * step % 17)).collect();
    let history =
        LoadHistory { weights: vec![vec![1.0; 90]], runs: vec![run], run: 0, origin: Origin::LastState, load: 0 };
    for plugin in offered(false).filter(|plugin| plugin.kind == PluginKind::Forecaster) {
        let settings = json!({ "type": plugin.name });
        let crossed: Box<dyn Forecaster> = Library::of_this_program().unwrap().build(&settings).unwrap();
        let future = |own: Box<dyn Forecaster>| Vec::from_iter(own.draw(history.clone(), Seed(1)).take(3000));
        assert_eq!(future(build_plugin(&settings).unwrap()), future(crossed), "{}", plugin.name);
    }
}

#[test]
fn each_resampler_gives_the_same_through_the_interface() {
    for plugin in offered(false).filter(|plugin| plugin.kind == PluginKind::Resampler) {
        let options = json!({ "type": plugin.name });
        let both = [build_plugin::<dyn Resampler>(&options), Library::of_this_program().unwrap().build(&options)];
        let prefix = input().window(0, 12_000).unwrap();
        let [direct, crossed] =
            both.map(|own| own.unwrap().continuation_given(&prefix, &[input()], 9000, Seed(1)).unwrap());
        assert!(!direct.later_changes().is_empty() && direct.changes() == crossed.changes());
    }
}

fn nodes() -> Vec<NodeSpec> {
    (2..6).map(|cores| NodeSpec::new("node", Amounts { cpu: 1000 * cores, memory: 1 << 30, gpu: 0 }).unwrap()).collect()
}

#[test]
fn every_placement_gives_the_same_through_the_interface() {
    let workload = Workload::of_trace(&input()).unwrap();
    for plugin in offered(false).filter(|plugin| plugin.kind == PluginKind::Placement) {
        let options = json!({ "type": plugin.name });
        let replay =
            |placement: Box<dyn Placement>| Replay::new(&*placement, Seed(1)).run(&workload, &nodes()).unwrap();
        let direct = replay(build_plugin(&options).unwrap());
        assert!(
            direct.pods.len() > 100 && direct == replay(Library::of_this_program().unwrap().build(&options).unwrap())
        );
    }
}

#[test]
fn a_scenario_gives_the_same_through_the_interface() {
    let wave = |size: f64| -> Vec<(i64, u32)> {
        (0..200).map(|step| (100 * step, (size * (2.0 + (step as f64 / 5.0).sin())) as u32)).collect()
    };
    let scenario = Scenario { load: 2.5, ..Scenario::default() };
    let sample = |kinds: &[PluginKind]| {
        let input = fixtures::replica_trace(&[("a", &wave(2.0)), ("b", &wave(3.0))], 20_000).unwrap();
        let config = across(config(&json!({ "scope": "workload", "load": "shared" })), kinds);
        let mut options = BuildOptions::new(Origin::FirstState, Seed(7));
        options.scenario = Some(&scenario);
        Trace::collect(
            &Model::build(vec![input], Arc::new(config), options).unwrap().sample(0, Length::AsInput).unwrap(),
        )
        .unwrap()
    };
    assert!(sample(&[]).peak_replicas() > 25 && sample(&[]).changes() == sample(LIBRARY_KINDS).changes());
}

#[test]
fn every_autoscaler_and_arrival_model_gives_the_same_through_the_interface() {
    let wave = |step: i64| {
        (100 * step, fixtures::deployment("n", "web", (6.0 + 4.0 * (step as f64 / 5.0).sin()) as u32, &json!({})))
    };
    let pod = |index: i64| {
        let (metadata, spec) =
            (json!({ "name": format!("p-{index}"), "namespace": "n" }), json!({ "containers": [{ "name": "c" }] }));
        (2 * index * index, json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec }))
    };
    let input = fixtures::trace_of((0..200).map(wave).chain((0..100).map(pod)), 20_000).unwrap();
    for plugin in offered(false).filter(|plugin| matches!(plugin.kind, PluginKind::Autoscaler | PluginKind::Arrivals)) {
        let [direct, crossed] = [&[], LIBRARY_KINDS].map(|kinds| {
            let config = across(config(&json!({ "load": "shared", plugin.kind.key(): plugin.name })), kinds);
            let model =
                Model::build(vec![input.clone()], Arc::new(config), BuildOptions::new(Origin::FirstState, Seed(7)))
                    .unwrap();
            assert_eq!(model.loads().len(), 1);
            Trace::collect(&model.sample(0, Length::AsInput).unwrap()).unwrap()
        });
        assert!(direct.changes().len() > 100 && direct.changes() == crossed.changes(), "{}", plugin.name);
    }
}

#[test]
fn every_stage_gives_the_same_through_the_interface() {
    for plugin in stages() {
        // A fixed order lets a contractor remove many states at once.
        let order = if plugin.kind == PluginKind::Contract { "random" } else { "min-fill" };
        let mut changes = json!({ "ordering": order });
        changes[plugin.kind.key()] = json!(plugin.name);
        let (model, samples) = generate(config(&changes)).unwrap();
        assert!(samples[0].events().count() > 10, "{changes}");
        for kinds in [&[plugin.kind], LIBRARY_KINDS] {
            let crossing = across(config(&changes), kinds);
            assert_eq!(json!(crossing), json!(config(&changes)));
            let (other_model, others) = generate(crossing).unwrap();
            let figures = |model: &Model| (model.graphs()[0].chain().clone(), json!(model.graphs()[0].phases()));
            assert!(figures(&model) == figures(&other_model), "{changes} across {kinds:?}");
            assert!(
                samples.iter().map(Trace::changes).eq(others.iter().map(Trace::changes)),
                "{changes} across {kinds:?}"
            );
        }
    }
}

#[test]
fn every_metric_gives_the_same_through_the_interface() {
    let (real, (model, samples)) = (input(), generate(config(&json!({ "scope": "workload" }))).unwrap());
    let mut comparison = Comparison::new(&real, &samples);
    let nodes = nodes();
    (comparison.prefix, comparison.graphs, comparison.nodes) = (Some(&real), model.graphs(), &nodes);
    comparison.prior = std::slice::from_ref(&real);
    for plugin in offered(false).filter(|plugin| plugin.kind == PluginKind::Metric) {
        let options = json!({ "type": plugin.name });
        let (direct, crossing) =
            (build_plugin::<dyn Metric>(&options), Library::of_this_program().unwrap().build::<dyn Metric>(&options));
        let (direct, crossing) = (direct.unwrap(), crossing.unwrap());
        let scores = direct.score(&comparison);
        // The input has no Jobs, so for `arrivals` it is the reasons that cross.
        let has_number = scores.iter().any(|score| matches!(score.value, ScoreValue::Number(_) | ScoreValue::Never(_)));
        assert_eq!(has_number, plugin.name != "arrivals", "{scores:?}");
        assert_eq!(crossing.score(&comparison), scores);
        assert!(scores.iter().all(|score| crossing.goal(&score.name) == direct.goal(&score.name)));
    }
}

#[test]
fn a_configuration_is_read_back_as_it_is_written() {
    for plugin in stages() {
        let written = json!(config(&json!({ plugin.kind.key(): plugin.name })));
        assert_eq!(json!(Config::from_settings(written.clone()).unwrap()), written);
    }
}

#[test]
fn every_built_in_plugin_passes_the_suite_and_each_broken_one_fails() {
    offered(false).for_each(|plugin| conformance::check(plugin).unwrap());
    assert_eq!(offered(true).count(), LIBRARY_KINDS.len());
    for plugin in offered(true) {
        assert!(
            conformance::check(plugin).unwrap_err().to_string().starts_with("plugin `broken`: "),
            "{:?}",
            plugin.kind
        );
    }
}

#[test]
fn a_fault_is_laid_to_its_plugin_even_through_another_library() {
    let faults = [
        ("load", "each follower must be a workload of the input, and be listed once"),
        ("stats", "it panicked: no wait"),
        ("actions", "it proposed"),
        ("ordering", "it gave only 1 of the"),
        ("contract", "it removed other states"),
        ("walker", "it took the invalid"),
    ];
    for (stage, cause) in faults {
        let error = generate(across(config(&json!({ stage: "broken" })), LIBRARY_KINDS)).err().unwrap().to_string();
        assert!(
            error.contains(&format!("plugin `broken`: {cause}")) && error.matches("plugin `").count() == 1,
            "{error}"
        );
    }
}

#[test]
fn a_panic_in_a_metric_s_other_methods_is_not_swallowed() {
    let metric = Library::of_this_program().unwrap().build::<dyn Metric>(&json!({ "type": "broken" })).unwrap();
    let errors = [catching(|| Ok(metric.needs_nodes())).unwrap_err(), catching(|| Ok(metric.goal("any"))).unwrap_err()];
    for (error, cause) in errors.iter().zip(["no nodes", "no goal"]) {
        assert!(error.to_string().contains(&format!("plugin `broken`: it panicked: {cause}")), "{error}");
    }
}

#[test]
fn a_patch_that_would_break_the_graph_is_refused() {
    let mut chain = Chain::new(vec![0]);
    (0..3).for_each(|_| chain.push_row(&mut []));
    let apply = |rows: Value, removed: Value| {
        let patch = serde_json::from_value(json!({ "rows": rows, "removed": removed, "edges_added": 0 })).unwrap();
        WorkGraph::new(&chain).apply(patch)
    };
    assert_eq!(apply(json!([[0, [[1, 0.5, 1.0], [2, 0.5, 1.0]]]]), json!([1])), Ok(()));
    for rows in [
        json!([[3, []]]),
        json!([[0, [[3, 1.0, 1.0]]]]),
        json!([[0, [[1, -1.0, 1.0]]]]),
        json!([[0, [[2, 0.5, 1.0], [1, 0.5, 1.0]]]]),
    ] {
        assert!(apply(rows.clone(), json!([])).is_err(), "{rows}");
    }
    assert!(apply(json!([]), json!([3])).is_err());
}
