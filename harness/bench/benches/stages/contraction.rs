use criterion::Criterion;
use serde_json::json;
use skx_core::{Chain, Config, Contracted, Seed, Silent, WorkGraph, contract};

use crate::inputs::Case;

const SEEDS: u64 = 3;

fn run(chain: &Chain, config: &Config, removals: usize, seed: u64) -> Contracted {
    contract(chain, &config.phases[0], removals, config.max_edges, Seed(seed), &Silent).expect("a contraction")
}

pub fn ordering_beside_metis(criterion: &mut Criterion) {
    for case in [Case(2, 4), Case(4, 2), Case(4, 3)] {
        let (chain, config) = (case.chain(), case.config(&json!({})));
        let edges_added = ["nested-dissection", "metis-node-nd"].map(|ordering| {
            let config = case.config(&json!({ "ordering": ordering }));
            (1..=SEEDS).map(|seed| run(&chain, &config, chain.len(), seed).report.edges_added).sum::<usize>()
                / SEEDS as usize
        });
        case.save("ordering", &json!(edges_added));
        let (graph, mut adjacency) = (WorkGraph::new(&chain), symmetric(&chain));
        let mut group = case.group(criterion, "ordering");
        group.bench_function("skx", |timer| {
            timer.iter(|| config.phases[0].ordering.start(&chain, &graph, Seed(1)).is_ok())
        });
        group.bench_function("peer", |timer| timer.iter(|| node_nd(&mut adjacency)));
    }
}

/// METIS's `xadj` and `adjncy`. Only skx's time includes making them.
fn symmetric(chain: &Chain) -> [Vec<i32>; 2] {
    let mut rows = vec![std::collections::BTreeSet::new(); chain.len()];
    for (from, to) in chain
        .nodes()
        .flat_map(|from| chain.row(from).iter().map(move |edge| (from, edge.target)))
        .filter(|(from, to)| from != to)
    {
        rows[from as usize].insert(to as i32);
        rows[to as usize].insert(from as i32);
    }
    let mut starts = vec![0];
    rows.iter().for_each(|row| starts.push(starts[starts.len() - 1] + row.len() as i32));
    [starts, rows.into_iter().flatten().collect()]
}

#[expect(unsafe_code, reason = "METIS_NodeND has no safe wrapper")]
fn node_nd([starts, adjacent]: &mut [Vec<i32>; 2]) -> Vec<i32> {
    let (mut vertices, none) = (starts.len() as i32 - 1, std::ptr::null_mut());
    let [mut order, mut places] = [(); 2].map(|()| vec![0; starts.len() - 1]);
    // SAFETY: the graph is symmetric, has edges and no self-loop, and the weights and options may be null.
    let status = unsafe {
        metis_sys::METIS_NodeND(
            &raw mut vertices,
            starts.as_mut_ptr(),
            adjacent.as_mut_ptr(),
            none,
            none,
            order.as_mut_ptr(),
            places.as_mut_ptr(),
        )
    };
    assert_eq!(status, metis_sys::rstatus_et_METIS_OK);
    order
}

pub fn shortcut_beside_fast_paths(criterion: &mut Criterion) {
    for case in [Case(2, 3), Case(4, 2), Case(27, 1)] {
        let (chain, config) =
            (case.chain(), case.config(&json!({ "ordering": "edge-difference", "contract": "shortcut" })));
        let mut input = fast_paths::InputGraph::new();
        for (from, edge) in chain.nodes().flat_map(|from| chain.row(from).iter().map(move |edge| (from, edge))) {
            if edge.target != from {
                input.add_edge(
                    from as usize,
                    edge.target as usize,
                    (-1e6 * edge.probability.ln()).round().max(1.0) as usize,
                );
            }
        }
        input.freeze();
        let mut group = case.group(criterion, "shortcut");
        group.bench_function("skx", |timer| timer.iter(|| run(&chain, &config, chain.len(), 1)));
        group.bench_function("peer", |timer| timer.iter(|| fast_paths::prepare(&input)));
    }
}

/// The time includes the ordering, as SuperLU's does.
pub fn exact(criterion: &mut Criterion) {
    for case in [Case(2, 3), Case(2, 4), Case(4, 2)] {
        let (chain, config) = (case.chain(), case.config(&json!({})));
        for percent in [50, 90] {
            let (work, removals) = (format!("exact {percent}%"), chain.len() * percent / 100);
            let result = run(&chain, &config, removals, 1);
            case.save(&work, &json!({ "chain": chain, "survivors": result.survivors, "contracted": result.chain }));
            case.group(criterion, &work)
                .bench_function("skx", |timer| timer.iter(|| run(&chain, &config, removals, 1)));
        }
    }
}
