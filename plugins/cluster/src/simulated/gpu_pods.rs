use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use skx_core::{Recordings, Resource, Result, Seed, Source, SourceRequest, Trace, fixtures};

/// Thousandths of a GPU, and how common each is.
const GPU_SIZES: [(i64, f64); 9] =
    [(0, 10.0), (200, 6.0), (300, 8.0), (500, 10.0), (700, 8.0), (1000, 50.0), (2000, 4.0), (4000, 2.0), (8000, 1.0)];
const CORES_PER_GPU: [i64; 4] = [4, 8, 12, 16];
const GIB_PER_CORE: [i64; 2] = [2, 4];

/// Simulated bare pods that ask for GPUs, from a fifth of one to eight, with 4 to 16 cores for each. The mix is made up.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct GpuPods {
    /// How many. One arrives each second, and none leaves.
    pods: NonZeroU16,
    /// Fixes them.
    seed: u64,
}

impl Default for GpuPods {
    fn default() -> Self {
        Self { pods: NonZeroU16::MIN.saturating_add(499), seed: 1 }
    }
}

skx_core::register!(Source, GpuPods);

#[typetag::serde(name = "simulated-gpu-pods")]
impl Source for GpuPods {
    fn load(&self, _: &SourceRequest) -> Result<Recordings> {
        let (mut stream, count) = (Seed(self.seed).stream(), i64::from(self.pods.get()));
        let pod = |index: i64| {
            let gpu = GPU_SIZES[stream.choose(GPU_SIZES.iter().map(|size| size.1)).unwrap_or(0)].0;
            let cpu = CORES_PER_GPU[stream.below(CORES_PER_GPU.len())] * if gpu == 0 { 1000 } else { gpu.min(6000) };
            let memory = (cpu * GIB_PER_CORE[stream.below(GIB_PER_CORE.len())]) << 20;
            let mut requests = json!({ "cpu": Resource::Cpu.spell(cpu), "memory": Resource::Memory.spell(memory) });
            if gpu > 0 {
                requests["nvidia.com/gpu"] = Resource::Gpu.spell(gpu).into();
            }
            let metadata = json!({ "name": format!("pod-{index}"), "namespace": "default", "annotations": { Trace::SIMULATED_ANNOTATION: "true" } });
            let spec =
                json!({ "containers": [{ "name": "main", "image": "pause", "resources": { "requests": requests } }] });
            (index, json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec }))
        };
        let traces = vec![fixtures::trace_of((0..count).map(pod), count)?];
        Ok(Recordings::Traces { traces, names: Vec::new(), files: Vec::new(), warnings: Vec::new() })
    }
}
