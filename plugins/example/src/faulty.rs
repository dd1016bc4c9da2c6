use std::time::Duration;

use schemars::JsonSchema;
use serde::de::value::{Error, StringDeserializer};
use serde::{Deserialize, Serialize};
use skx_core::{Chain, FixedOrder, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

/// An ordering that fails on request, to show what skx does then.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Faulty {
    /// `none`, `print`, `panic`, `repeat`, `stop-early`, `crash`, `hang` or `hoard`. By default `SKX_EXAMPLE_FAULT`.
    fault: Fault,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Fault {
    None,
    Print,
    Panic,
    Repeat,
    StopEarly,
    Crash,
    Hang,
    Hoard,
}

impl Default for Faulty {
    fn default() -> Self {
        let asked = StringDeserializer::<Error>::new(std::env::var("SKX_EXAMPLE_FAULT").unwrap_or_default());
        Self { fault: Fault::deserialize(asked).unwrap_or(Fault::None) }
    }
}

skx_core::register!(OrderingHeuristic, Faulty);

#[typetag::serde(name = "faulty")]
impl OrderingHeuristic for Faulty {
    fn start(&self, chain: &Chain, _graph: &WorkGraph, _seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let mut order: Vec<Node> = chain.nodes().collect();
        match self.fault {
            Fault::None => {}
            Fault::Print => println!("ordering {} states", chain.len()),
            Fault::Panic => panic!("as requested"),
            Fault::Repeat => order.fill(0),
            Fault::StopEarly => order.clear(),
            Fault::Crash => std::process::abort(),
            Fault::Hang => std::thread::sleep(Duration::MAX),
            Fault::Hoard => {
                let hoard = std::hint::black_box(vec![1u8; 400 << 20]);
                std::thread::sleep(Duration::from_secs(5));
                drop(hoard);
            }
        }
        Ok(FixedOrder::queue(order))
    }
}
