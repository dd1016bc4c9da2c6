//! A whole chain as data for other tools, with every digit of its probabilities.

use std::io::{self, Write};
use std::path::Path;

use maud::html;
use skx_core::{ABSENT, Measure, Member, Node, Resource, ScopeGraph, no_formula};

use crate::table::printable;

/// The kinds of file that a chain can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChainFormat {
    /// A row for each edge.
    Csv,
    /// For networkx, igraph and Gephi.
    GraphMl,
}

impl ChainFormat {
    /// The format that a file's ending names, if any.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_string_lossy().to_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "graphml" => Some(Self::GraphMl),
            _ => None,
        }
    }

    /// How such a file begins.
    pub fn signature(self) -> &'static str {
        match self {
            Self::Csv => "source,target,probability,mean_wait,source_is_start,source_state\n",
            Self::GraphMl => "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- A chain, written by skx. -->\n",
        }
    }

    /// Writes the chain that walks take: that after the last contraction.
    pub fn write(self, graph: &ScopeGraph, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.signature().as_bytes())?;
        match self {
            Self::Csv => write_csv(graph, out),
            Self::GraphMl => write_graphml(graph, out),
        }
    }
}

/// Such as `Deployment shop/web replicas=3 cpu=500m`, for each workload that exists.
fn describe(graph: &ScopeGraph, node: Node) -> String {
    let (scope, mut state) = (graph.scope(), Vec::new());
    graph.read_state(node, &mut state);
    let of_member = |member: &Member| {
        let spec = scope.spec(member, &state)?;
        let mut text = format!("{} replicas={}", scope.catalog.key(member.object), spec.replicas);
        let manifests: Vec<_> = scope.catalog.manifests_of(member.object).collect();
        if let Some(revision) = manifests.iter().position(|id| *id == spec.manifest).filter(|_| manifests.len() > 1) {
            text += &format!(" revision={revision}");
        }
        for (container, requests) in spec.requests.iter().enumerate() {
            let which = if container == 0 { String::new() } else { format!("[{container}]") };
            for resource in Resource::ALL.into_iter().filter(|resource| requests[*resource] != ABSENT) {
                text += &format!(" {}{which}={}", Measure::from(resource).name(), resource.spell(requests[resource]));
            }
        }
        Some(text)
    };
    printable(&scope.members.iter().filter_map(of_member).collect::<Vec<_>>().join("; "))
}

fn write_csv(graph: &ScopeGraph, out: &mut dyn Write) -> io::Result<()> {
    let (chain, mut table) = (graph.chain(), csv::WriterBuilder::new().has_headers(false).from_writer(out));
    for node in chain.nodes() {
        let (is_start, state) = (chain.starts().contains(&node), no_formula(describe(graph, node)));
        for edge in chain.row(node) {
            table.serialize((node, edge.target, edge.probability, edge.mean_wait, is_start, &state))?;
        }
    }
    table.flush()
}

fn write_graphml(graph: &ScopeGraph, out: &mut dyn Write) -> io::Result<()> {
    let chain = graph.chain();
    writeln!(out, r#"<graphml xmlns="http://graphml.graphdrawing.org/xmlns">"#)?;
    let keys = [
        ("node", "state", "string"),
        ("node", "is_start", "boolean"),
        ("edge", "probability", "double"),
        ("edge", "mean_wait", "double"),
    ];
    for (owner, name, kind) in keys {
        writeln!(out, r#"<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>"#)?;
    }
    writeln!(out, r#"<graph edgedefault="directed">"#)?;
    for node in chain.nodes() {
        let element = html! {
            node id=(node) { data key="state" { (describe(graph, node)) } data key="is_start" { (chain.starts().contains(&node)) } }
        };
        writeln!(out, "{}", element.into_string())?;
    }
    for (node, edge) in chain.nodes().flat_map(|node| chain.row(node).iter().map(move |edge| (node, edge))) {
        let element = html! {
            edge source=(node) target=(edge.target) {
                data key="probability" { (edge.probability.to_string()) }
                data key="mean_wait" { (edge.mean_wait.to_string()) }
            }
        };
        writeln!(out, "{}", element.into_string())?;
    }
    writeln!(out, "</graph>\n</graphml>")
}
