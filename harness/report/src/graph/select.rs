//! Picks the states and edges that a picture has room for.

use std::collections::{HashMap, HashSet};

use skx_core::{Chain, Node, PhaseGraphs, ScopeGraph};

use super::labels::differences;
use super::picture::{Arrow, ArrowKind, Mark, PhasePicture, Stage, StageSummary, State};

pub const RULE: &str = "Shown are the start and the most visited states, with places kept for observed and removed ones, and each \
                        state's likeliest edges among them.";
/// As in `visit-probability`, so that the picture shows the states that it would keep.
const WALK_STEPS: usize = 64;
/// For each state and kind of edge.
const MAX_ARROWS: usize = 2;

/// The states of one phase's expanded chain that the input was in, and the steps that it took between them.
#[derive(Default)]
struct Observed {
    visits: HashMap<Node, usize>,
    steps: HashMap<(Node, Node), usize>,
}

impl Observed {
    fn of(graph: &ScopeGraph, phase: &PhaseGraphs) -> Self {
        let (mut nodes, mut state): (HashMap<Vec<i64>, Option<Node>>, _) = (HashMap::new(), Vec::new());
        for path in &graph.scope().paths {
            nodes.insert(path.opening.clone(), None);
            path.replay(|_, state| _ = nodes.insert(state.to_vec(), None));
        }
        for node in phase.expanded.nodes() {
            graph.read_expanded_state(phase, node, &mut state);
            if let Some(slot) = nodes.get_mut(&state) {
                *slot = Some(node);
            }
        }
        let mut observed = Self::default();
        for path in &graph.scope().paths {
            let mut visited = vec![nodes[&path.opening]];
            path.replay(|_, state| visited.push(nodes[state]));
            visited.iter().flatten().for_each(|&node| *observed.visits.entry(node).or_default() += 1);
            visited
                .windows(2)
                .filter_map(|pair| pair[0].zip(pair[1]))
                .for_each(|step| *observed.steps.entry(step).or_default() += 1);
        }
        observed
    }
}

/// An edge between two nodes of the expanded chain.
type Link = (Node, Node, ArrowKind, f64);

struct View<'a> {
    graph: &'a ScopeGraph,
    phase: &'a PhaseGraphs,
    observed: Observed,
    shown: Vec<Node>,
}

pub fn pictures_of_phases(graph: &ScopeGraph, max_states: usize) -> Vec<PhasePicture> {
    let phases: Vec<&PhaseGraphs> = graph.phases().iter().filter_map(|phase| phase.graphs.as_ref()).collect();
    let sheet = |(index, phase): (usize, &&PhaseGraphs)| {
        let mut view = View { graph, phase, observed: Observed::of(graph, phase), shown: Vec::new() };
        view.shown = view.most_visited(max_states);
        let mut stages = view.stages();
        stages.drain(..index.min(1));
        if phases.len() > 1 {
            for stage in stages.iter_mut().skip(usize::from(index == 0)) {
                stage.summary.stage += &format!(" in phase {}", index + 1);
            }
        }
        PhasePicture { states: view.shown.iter().map(|&node| view.state(node)).collect(), stages }
    };
    phases.iter().enumerate().map(sheet).collect()
}

impl View<'_> {
    fn is_removed(&self, node: Node) -> bool {
        self.phase.survivors.binary_search(&node).is_err()
    }

    fn most_visited(&self, max_states: usize) -> Vec<Node> {
        let chain = &self.phase.expanded;
        let (arrivals, mut ranked): (_, Vec<Node>) = (chain.expected_arrivals(WALK_STEPS), chain.nodes().collect());
        ranked.sort_by(|&a, &b| arrivals[b as usize].total_cmp(&arrivals[a as usize]));
        let observed = ranked.iter().filter(|node| self.observed.visits.contains_key(node)).take(max_states / 3);
        let removed = ranked.iter().filter(|&&node| self.is_removed(node)).take(max_states / 5);
        let mut seen = HashSet::new();
        chain.starts()[..1]
            .iter()
            .chain(observed)
            .chain(removed)
            .chain(&ranked)
            .copied()
            .filter(|&node| seen.insert(node))
            .take(max_states)
            .collect()
    }

    fn differences(&self, from: Node, to: Node) -> Vec<String> {
        let [from, to] = [from, to].map(|node| {
            let mut state = Vec::new();
            self.graph.read_expanded_state(self.phase, node, &mut state);
            state
        });
        differences(self.graph.scope(), &from, &to)
    }

    fn state(&self, node: Node) -> State {
        State {
            differences: self.differences(self.shown[0], node),
            is_start: node == self.shown[0],
            is_observed: self.observed.visits.contains_key(&node),
        }
    }

    /// The edges out of `from` in `chain`, whose nodes `original` maps to those of the expanded chain.
    fn links(&self, chain: &Chain, from: Node, original: impl Fn(Node) -> Node) -> Vec<Link> {
        let link = |(from, to, probability): (Node, Node, f64)| {
            let kind = match self.phase.expanded.row(from).binary_search_by_key(&to, |edge| edge.target) {
                Err(_) => ArrowKind::Shortcut,
                Ok(_) if self.observed.steps.contains_key(&(from, to)) => ArrowKind::Observed,
                Ok(_) => ArrowKind::Expanded,
            };
            (from, to, kind, probability)
        };
        let exits = chain.row(from).iter().filter(|edge| edge.target != from);
        exits.map(|edge| link((original(from), original(edge.target), edge.probability))).collect()
    }

    /// Observed, expanded, ordered and contracted.
    fn stages(&self) -> Vec<Stage> {
        let PhaseGraphs { expanded, contracted, survivors, separators, .. } = self.phase;
        let exits = |chain: &Chain| {
            chain.nodes().map(|node| chain.row(node).iter().filter(|edge| edge.target != node).count()).sum::<usize>()
        };
        let seen = self.observed.steps.iter().map(|(&(from, to), &count)| {
            (from, to, ArrowKind::Observed, count as f64 / self.observed.visits[&from] as f64)
        });
        let proposed: Vec<Link> = self.shown.iter().flat_map(|&node| self.links(expanded, node, |node| node)).collect();
        let left = |node: Node| self.links(contracted, node, |node| survivors[node as usize]);
        let shortcuts = contracted.nodes().flat_map(left).filter(|link| link.2 == ArrowKind::Shortcut).count();
        let kept =
            self.shown.iter().filter_map(|node| survivors.binary_search(node).ok()).flat_map(|node| left(node as Node));

        let ordered =
            |node: Node| Some(Mark { is_removed: self.is_removed(node), is_separator: separators.contains(&node) });
        let separator_remark = match separators.len() {
            0 => "This order names no separator; nested-dissection does.".to_owned(),
            count => format!("The top separator has {count}."),
        };
        let removal_remark =
            format!("{} states are to be removed. {separator_remark}", expanded.len() - survivors.len());
        let (plain, whole) = (Mark::default(), (expanded.len(), exits(expanded)));
        vec![
            self.stage(
                "Observed",
                (self.observed.visits.len(), self.observed.steps.len()),
                String::new(),
                &|node| self.observed.visits.get(&node).map(|_| plain),
                seen.collect(),
            ),
            self.stage("Expanded", whole, String::new(), &|_| Some(plain), proposed.clone()),
            self.stage("Ordered", whole, removal_remark, &ordered, proposed),
            self.stage(
                "Contracted",
                (contracted.len(), exits(contracted)),
                format!("{shortcuts} of the edges are shortcuts."),
                &|node| ordered(node).filter(|mark| !mark.is_removed),
                kept.collect(),
            ),
        ]
    }

    fn stage(
        &self,
        name: &str,
        (states, edges): (usize, usize),
        remark: String,
        mark: &dyn Fn(Node) -> Option<Mark>,
        mut links: Vec<Link>,
    ) -> Stage {
        let place = |node: Node| self.shown.iter().position(|&shown| shown == node);
        links.retain(|link| place(link.0).and(place(link.1)).is_some());
        links.sort_by(|a, b| (a.0, a.2 as u8).cmp(&(b.0, b.2 as u8)).then(b.3.total_cmp(&a.3)).then(a.1.cmp(&b.1)));
        // A graph that is small enough is drawn whole.
        let allowed = if links.len() <= 2 * MAX_ARROWS * self.shown.len() { usize::MAX } else { MAX_ARROWS };
        let likeliest = links.chunk_by(|a, b| (a.0, a.2) == (b.0, b.2)).flat_map(|alike| alike.iter().take(allowed));
        let arrow = |&(from, to, kind, probability): &Link| {
            Some(Arrow {
                from: place(from)?,
                to: place(to)?,
                kind,
                probability,
                differences: self.differences(from, to),
            })
        };
        let (arrows, marks): (Vec<_>, Vec<_>) =
            (likeliest.filter_map(arrow).collect(), self.shown.iter().map(|&node| mark(node)).collect());
        let (states_shown, edges_shown) = (marks.iter().flatten().count(), arrows.len());
        Stage {
            summary: StageSummary { stage: name.to_owned(), states, states_shown, edges, edges_shown, remark },
            marks,
            arrows,
        }
    }
}
