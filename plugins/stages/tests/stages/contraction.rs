use nalgebra::DMatrix;
use petgraph::algo::{dijkstra, tarjan_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use serde_json::{Value, json};
use skx_core::*;

use crate::support::*;

fn run(chain: &Chain, ordering: Value, contractor: Value, removals: usize, seed: u64) -> Contracted {
    let config = config(json!({ "ordering": ordering, "contract": contractor }));
    contract(chain, &config.phases[0], removals, config.max_edges, Seed(seed), &Silent).unwrap()
}

fn indices(nodes: &[Node]) -> Vec<usize> {
    nodes.iter().map(|&node| node as usize).collect()
}

/// Mostly small and irregular, with some large enough to be finished as a matrix.
fn cases() -> impl Iterator<Item = (u64, Chain, usize)> {
    (0..120).map(|seed| {
        let (states, degrees) = if seed % 10 == 0 { (150, 0..14) } else { (2 + seed as usize % 37, 0..5) };
        (seed, random_chain(seed, states, degrees, &[0]), states * (1 + seed as usize % 7) / 7)
    })
}

fn surprisal_graph<'a>(rows: impl Iterator<Item = (Node, &'a [Edge])>, states: usize) -> DiGraph<(), f64> {
    let mut graph = DiGraph::new();
    (0..states).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(
        rows.flat_map(|(from, row)| row.iter().map(move |edge| (from, edge.target, -edge.probability.ln()))),
    );
    graph
}

fn closed_classes(chain: &Chain) -> Vec<Vec<usize>> {
    let graph = surprisal_graph(chain.nodes().map(|node| (node, chain.row(node))), chain.len());
    let closed = tarjan_scc(&graph)
        .into_iter()
        .filter(|class| class.iter().flat_map(|&node| graph.neighbors(node)).all(|next| class.contains(&next)));
    closed.map(|class| class.into_iter().map(NodeIndex::index).collect()).collect()
}

#[test]
fn exact_matches_a_dense_solve() {
    for (seed, chain, removals) in cases() {
        let result = run(&chain, json!("random"), json!("exact"), removals, seed);
        let (found, expected) = (matrices(&result.chain), complement(&chain, &indices(&result.survivors)));
        assert_close(&found.0, &expected.0, seed);
        assert_close(&found.1, &expected.1, seed);
        assert_eq!(result.report.mass_moved, 0.0);
    }
}

#[test]
fn vanishing_matches_a_dense_solve_in_which_removed_states_take_no_time() {
    for (seed, chain, removals) in cases() {
        let result = run(&chain, json!("random"), json!("vanishing"), removals, seed);
        let row = |node: Node| {
            let kept = if result.survivors.contains(&node) { 1.0 } else { 1e-300 };
            chain.row(node).iter().map(|edge| (edge.target, edge.probability, kept * edge.mean_wait)).collect()
        };
        let instant = chain_of(chain.starts(), &Vec::from_iter(chain.nodes().map(row)));
        let (found, expected) = (matrices(&result.chain), complement(&instant, &indices(&result.survivors)));
        assert_close(&found.0, &expected.0, seed);
        assert_close(&found.1, &expected.1, seed);
    }
}

#[test]
fn exact_does_not_depend_on_the_order() {
    for seed in 0..30 {
        let chain = random_chain(seed, 90, 3..7, &[0, 1, 2, 3, 4, 5, 6, 7]);
        let results: Vec<_> = names(PluginKind::Ordering)
            .map(|name| run(&chain, json!({ "type": name }), json!("exact"), 90, seed))
            .collect();
        for result in &results {
            assert_eq!(result.survivors, chain.starts());
            assert_close(&matrices(&result.chain).0, &matrices(&results[0].chain).0, seed);
            assert_close(&matrices(&result.chain).1, &matrices(&results[0].chain).1, seed);
        }
    }
}

/// Solves pi P = pi with the shares summing to 1.
fn stationary(probabilities: &DMatrix<f64>) -> DMatrix<f64> {
    let size = probabilities.nrows();
    let system = probabilities.transpose() - DMatrix::identity(size, size) + DMatrix::repeat(size, size, 1.0);
    system.lu().solve(&DMatrix::repeat(size, 1, 1.0)).unwrap()
}

#[test]
fn exact_keeps_the_stationary_distribution_of_each_closed_class() {
    for (seed, chain, removals) in cases() {
        let result = run(&chain, json!("random"), json!("exact"), removals, seed);
        for class in closed_classes(&chain) {
            let survivor =
                |(place, &node): (usize, &usize)| Some((place, result.survivors.binary_search(&(node as Node)).ok()?));
            let (places, new_nodes): (Vec<usize>, Vec<usize>) = class.iter().enumerate().filter_map(survivor).unzip();
            let restricted = stationary(&block(&matrices(&chain).0, &class, &class)).select_rows(&places);
            let found = stationary(&block(&matrices(&result.chain).0, &new_nodes, &new_nodes));
            assert_close(&found, &(&restricted / restricted.sum()), seed);
        }
    }
}

/// The expected seconds from each state but the first to the first.
fn hitting_times(chain: &Chain) -> DMatrix<f64> {
    let ((p, t), others) = (matrices(chain), (1..chain.len()).collect::<Vec<_>>());
    let holding = t.select_rows(&others) * DMatrix::repeat(chain.len(), 1, 1.0);
    (DMatrix::identity(others.len(), others.len()) - block(&p, &others, &others)).lu().solve(&holding).unwrap()
}

#[test]
fn exact_keeps_expected_hitting_times() {
    let chains = (0..60).map(|seed| (seed, random_chain(seed, 30, 3..6, &[0])));
    let reaching: Vec<_> =
        chains.filter(|(_, chain)| closed_classes(chain).iter().all(|class| class.contains(&0))).collect();
    assert!(reaching.len() > 40);
    for (seed, chain) in reaching {
        let result = run(&chain, json!("random"), json!("exact"), 22, seed);
        let rows: Vec<usize> = result.survivors[1..].iter().map(|&node| node as usize - 1).collect();
        assert_close(&hitting_times(&result.chain), &hitting_times(&chain).select_rows(&rows), seed);
    }
}

#[test]
fn shortcut_keeps_the_most_probable_paths_before_redistribution() {
    for (seed, chain, removals) in cases() {
        let budget = [0, 10, 200, 100_000][seed as usize % 4];
        let contractor =
            build_plugin::<dyn Contractor>(&json!({ "type": "shortcut", "witness_edges": budget })).unwrap();
        let (mut graph, mut contraction) = (WorkGraph::new(&chain), contractor.start(&chain).unwrap());
        for node in chain.nodes().rev().take(removals) {
            contraction.bypass(&mut graph, node);
            graph.remove(node);
        }
        let before = surprisal_graph(chain.nodes().map(|node| (node, chain.row(node))), chain.len());
        let after = surprisal_graph(graph.remaining().map(|node| (node, graph.row(node))), chain.len());
        for from in graph.remaining() {
            let [expected, found] =
                [&before, &after].map(|graph| dijkstra(graph, from.into(), None, |edge| *edge.weight()));
            for to in graph.remaining().map(NodeIndex::from) {
                let [expected, found] =
                    [&expected, &found].map(|distances| distances.get(&to).copied().unwrap_or(-1.0));
                assert!((expected - found).abs() < 1e-9, "seed {seed}: {found} is not {expected}");
            }
        }
    }
}

/// ```text
///     0.6      0.5
///  0 -----> 1 -----> 2      1 also goes to 3 with 0.5, and 0 goes there with 0.4,
///  '---------> 3            which is a witness for the path of 0.3.
/// ```
#[test]
fn shortcut_sums_times_and_spreads_orphaned_mass() {
    let chain =
        chain_of(&[0], &[vec![(1, 0.6, 10.0), (3, 0.4, 7.0)], vec![(2, 0.5, 20.0), (3, 0.5, 30.0)], vec![], vec![]]);
    let result = run(&chain, json!("random"), json!("shortcut"), 4, 1);
    assert_eq!(result.survivors, [0, 2, 3]);
    let expected = chain_of(&[0], &[vec![(1, 0.3, 30.0), (2, 0.4, 7.0)], vec![], vec![]]);
    assert_close(&matrices(&result.chain).1, &matrices(&expected).1, "times");
    assert!((result.report.mass_moved - 0.3 / 3.0).abs() < 1e-12);
}

#[test]
fn a_row_that_shortcut_empties_becomes_a_self_loop() {
    let result =
        run(&chain_of(&[0], &[vec![(1, 1.0, 5.0)], vec![(0, 1.0, 5.0)]]), json!("random"), json!("shortcut"), 2, 1);
    assert_eq!((result.chain.row(0), result.report.mass_moved), (&[Edge::hold(0)][..], 1.0));
}

#[test]
fn the_dense_finish_equals_removing_one_by_one() {
    for seed in 0..24 {
        let chain = random_chain(seed, 160 + seed as usize, 0..6 + seed as usize, &[3]);
        for contractor in [json!("exact"), json!({ "type": "shortcut", "witness_edges": 16 })] {
            let [fast, slow] = [false, true].map(|hidden| {
                run(
                    &chain,
                    json!({ "type": "in-order", "hidden": hidden }),
                    contractor.clone(),
                    100 + 4 * seed as usize,
                    1,
                )
            });
            let counts = |result: &Contracted| {
                (result.survivors.clone(), result.report.edges, result.report.edges_added, result.report.peak_edges)
            };
            assert_eq!(counts(&fast), counts(&slow), "seed {seed}, {contractor}");
            assert_close(&matrices(&fast.chain).0, &matrices(&slow.chain).0, (seed, &contractor));
            assert_close(&matrices(&fast.chain).1, &matrices(&slow.chain).1, (seed, &contractor));
        }
    }
}

#[test]
fn pruned_without_limits_is_exact() {
    for (seed, chain, removals) in cases() {
        let result = run(
            &chain,
            json!("random"),
            json!({ "type": "pruned", "threshold": 0, "max_degree": 1000 }),
            removals,
            seed,
        );
        let (found, expected) = (matrices(&result.chain), complement(&chain, &indices(&result.survivors)));
        assert_close(&found.0, &expected.0, seed);
        assert_close(&found.1, &expected.1, seed);
    }
}

#[test]
fn pruned_stays_sparse_and_errs_by_no_more_than_the_mass_that_it_reports() {
    for seed in 0..40 {
        let chain = random_chain(seed, 80, 3..6, &[0]);
        let result =
            run(&chain, json!("random"), json!({ "type": "pruned", "threshold": 0.02, "max_degree": 8 }), 55, seed);
        assert!(result.chain.nodes().all(|node| result.chain.row(node).len() <= 9));
        let error = (matrices(&result.chain).0 - complement(&chain, &indices(&result.survivors)).0).abs().sum() / 2.0;
        assert!(error > 0.0 && error / result.chain.len() as f64 <= result.report.mass_moved + 1e-12, "seed {seed}");
    }
}

#[test]
fn every_pair_of_plugins_keeps_a_lawful_chain() {
    let awkward = [
        chain_of(&[], &[]),
        chain_of(&[0], &[vec![]]),
        chain_of(&[0], &[vec![], vec![], vec![]]),
        // A self-loop of probability 1.
        chain_of(&[0], &[vec![(1, 1.0, 1.0)], vec![(1, 1.0, 1.0)]]),
        // A <-> B, B -> C, and no way out of C.
        chain_of(&[0], &[vec![(1, 1.0, 1.0)], vec![(0, 1.0, 1.0), (2, 1.0, 1.0)], vec![]]),
        // Probabilities that underflow along the way.
        chain_of(&[0], &(0..100).map(|node| vec![(0, 1.0, 1.0), ((node + 1) % 100, 1e-30, 1.0)]).collect::<Vec<_>>()),
    ];
    for chain in awkward.into_iter().chain(cases().take(25).map(|(_, chain, _)| chain)) {
        for (ordering, contractor) in
            names(PluginKind::Ordering).flat_map(|a| names(PluginKind::Contract).map(move |b| (a, b)))
        {
            let result = run(&chain, json!(ordering), json!(contractor), chain.len(), 1);
            assert_rows_sum_to_one(&result.chain);
            assert_eq!(
                result.chain.starts().iter().map(|&node| result.survivors[node as usize]).collect::<Vec<_>>(),
                chain.starts()
            );
            assert!(
                closed_classes(&chain)
                    .iter()
                    .all(|class| result.survivors.iter().any(|&node| class.contains(&(node as usize))))
            );
            assert!(
                result.chain.nodes().all(|node| result.chain.starts().contains(&node) || !result.chain.has_exit(node))
            );
        }
    }
}

#[test]
fn max_edges_ends_a_contraction_and_names_what_helps() {
    let config = config(json!({ "max_edges": 3000, "contract": "exact" }));
    let error = contract(&random_chain(1, 400, 4..6, &[0]), &config.phases[0], 300, config.max_edges, Seed(1), &Silent)
        .unwrap_err();
    assert!(
        matches!(&error, Error::Limit(text) if ["scope", "pruned", "fraction"].iter().all(|help| text.contains(help)))
    );
}

#[test]
fn min_fill_always_takes_a_least_product() {
    let chain = random_chain(5, 80, 1..5, &[0]);
    let (config, mut graph) = (config(json!({ "ordering": "min-fill" })), WorkGraph::new(&chain));
    let mut queue = config.phases[0].ordering.start(&chain, &graph, Seed(1)).unwrap();
    let mut contraction = config.phases[0].contract.contractor.start(&chain).unwrap();
    while let Some(node) = queue.pop(&graph) {
        let into = |to: Node| graph.remaining().filter(|&from| from != to && graph.edge(from, to).is_some()).count();
        let product = |node: Node| into(node) * graph.exits(node).count();
        assert_eq!(Some(product(node)), graph.remaining().map(product).min());
        let neighbours: Vec<Node> =
            graph.exits(node).map(|edge| edge.target).chain(graph.predecessors(node).to_vec()).collect();
        contraction.bypass(&mut graph, node);
        graph.remove(node);
        queue.removed(&graph, node, &neighbours);
    }
    assert_eq!(graph.state_count(), 0);
}

/// From the start, 0, a likely and an unlikely way of the same shape lead to 3 and back.
#[test]
fn metric_dependent_orders_remove_the_unlikely_way_first() {
    for (unlikely, weights) in [(1, [0.1, 0.9]), (2, [0.9, 0.1])] {
        let rows = [
            vec![(1, weights[0], 1.0), (2, weights[1], 1.0)],
            vec![(3, 1.0, 1.0)],
            vec![(3, 1.0, 1.0)],
            vec![(0, 1.0, 1.0)],
        ];
        for ordering in ["edge-difference", "visit-probability"] {
            let survivors = run(&chain_of(&[0, 3], &rows), json!(ordering), json!("exact"), 1, 1).survivors;
            assert!(survivors.len() == 3 && !survivors.contains(&unlikely), "{ordering}");
        }
    }
}

#[test]
fn both_dissections_thin_a_grid_evenly_and_add_few_edges() {
    let side = 24;
    let neighbours = |cell: Node| {
        let steps = [
            (!cell.is_multiple_of(side)).then(|| cell - 1),
            (cell % side + 1 < side).then(|| cell + 1),
            cell.checked_sub(side),
            Some(cell + side),
        ];
        steps.into_iter().flatten().filter(|next| *next < side * side).map(|next| (next, 1.0, 1.0)).collect()
    };
    let grid = chain_of(&[0], &(0..side * side).map(neighbours).collect::<Vec<_>>());
    let added = |ordering: &str| run(&grid, json!(ordering), json!("exact"), grid.len(), 1).report.edges_added;
    for ordering in ["nested-dissection", "metis-node-nd"] {
        let mut quadrants = [0; 4];
        for cell in run(&grid, json!(ordering), json!("exact"), grid.len() / 2, 1).survivors {
            quadrants[(cell / side / 12 * 2 + cell % side / 12) as usize] += 1;
        }
        assert!(quadrants.iter().all(|kept| (50..95).contains(kept)), "{ordering}: {quadrants:?}");
        assert!(2 * added(ordering) < added("random"), "{ordering}");
    }
}

/// Removing the hub would join every pair of leaves: 10^10 edges.
#[test]
fn a_hub_stops_at_max_edges_before_it_fills_memory_and_pruned_gets_past_it() {
    let star = |leaves: Node| {
        let hub = (1..=leaves).map(|leaf| (leaf, 1.0, 1.0)).collect();
        chain_of(&[1], &[vec![hub], vec![vec![(0, 1.0, 1.0)]; leaves as usize]].concat())
    };
    let remove_hub = |leaves: Node, contractor: &str| {
        let config = config(json!({ "ordering": "in-order", "contract": contractor }));
        contract(&star(leaves), &config.phases[0], 1, 500_000, Seed(1), &Silent)
    };
    for contractor in ["exact", "shortcut"] {
        assert!(matches!(remove_hub(100_000, contractor), Err(Error::Limit(text)) if text.contains("pruned")));
    }
    assert!(remove_hub(1500, "pruned").unwrap().report.peak_edges < 100_000);
}
