use std::ops::ControlFlow;

use criterion::Criterion;
use serde_json::json;
use skx_core::{Seed, Walk};

use crate::inputs::Case;

const STEPS: usize = 5_000_000;

/// Each step also draws its wait, which the peer does not.
pub fn steps(criterion: &mut Criterion) {
    for case in [Case(2, 3), Case(4, 3), Case(27, 1)] {
        let config = case.config(&json!({}));
        let model = case.model(&json!({}));
        let (observed, graphs) = (model.observed(), [&model.graphs()[0]]);
        case.save("walking", &json!({ "chain": graphs[0].chain(), "steps": STEPS }));
        let (statistics, walks) =
            (config.stats.extract(observed).expect("statistics"), config.walker.prepare(observed).expect("a walker"));
        let start = serde_json::from_value(json!({ "trace": 0, "origin": "FirstState", "time": 0, "end": i64::MAX }))
            .expect("a start");
        let walk = Walk::new(&graphs, observed, &*statistics, start, Seed(1));
        case.group(criterion, "walking").bench_function("skx", |timer| {
            timer.iter(|| {
                let mut path = Vec::with_capacity(STEPS);
                let mut keep = |step: skx_core::Step| {
                    path.push(step.node);
                    if path.len() < STEPS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                };
                walks.walk(&walk, &mut keep).expect("a walk");
                assert_eq!(path.len(), STEPS);
                path
            });
        });
    }
}
