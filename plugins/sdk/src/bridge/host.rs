//! The bridge in the other direction: what a library may ask of the skx that loaded it.

use skx_core::stage_numbers::{self, Tally};
use skx_core::{Partitioner, Result, Seed, WeightedGraph, partition_in_host};

use crate::abi::{Answer, Call, Shared};

/// In skx, answers a library.
pub fn answer(call: &Call<'_>) -> Result<Answer<'static>> {
    match call.method {
        "bisect" => {
            let (graph, seed): (WeightedGraph, Seed) = call.arguments()?;
            Answer::of(&graph.bisect(seed)?)
        }
        "separator" => {
            let (graph, sides): (WeightedGraph, Vec<bool>) = call.arguments()?;
            Answer::of(&graph.separator(&sides)?)
        }
        "report" => {
            let (name, tally): (String, Tally) = call.arguments()?;
            stage_numbers::merge(&name, tally);
            Answer::of(&())
        }
        _ => Err(call.unknown()),
    }
}

/// In a library, sends those calls to `host`.
pub fn connect(host: &'static Shared<'static>) {
    partition_in_host(Box::leak(Box::new(RemoteHost(host))));
    stage_numbers::send_to_host(Box::new(|name, tally| host.insist("report", &(name, tally), &[], &[])));
}

struct RemoteHost(&'static Shared<'static>);

impl Partitioner for RemoteHost {
    fn bisect(&self, graph: &WeightedGraph, seed: Seed) -> Result<Vec<bool>> {
        self.0.ask("bisect", &(graph, seed), &[], &[])
    }

    fn separator(&self, graph: &WeightedGraph, sides: &[bool]) -> Result<Vec<bool>> {
        self.0.ask("separator", &(graph, sides), &[], &[])
    }
}
