use std::fs::File;
use std::io::{BufWriter, Write};

use criterion::{BatchSize, Criterion};
use serde_json::json;
use skx_core::{Length, Trace};
use skx_formats::simkube;

use crate::inputs::{Case, output};

const EVENTS: u64 = 1_000_000;

/// Neither side waits for the disk: that would only add the same long time to both.
pub fn beside_plain_bytes(criterion: &mut Criterion) {
    let (case, path) = (Case(27, 3), output("million.sktrace"));
    let model = case.model(&json!({ "scope": "workload" }));
    let trace = Trace::collect(&model.sample(0, Length::Events(EVENTS)).expect("a sample")).expect("its events");
    let fresh = || {
        _ = std::fs::remove_file(&path);
        File::create(&path).expect("a writable folder")
    };
    let write = |file: File| {
        simkube::write(&trace, &mut BufWriter::with_capacity(1 << 20, file)).expect("room on the disk").events
    };
    assert_eq!(write(fresh()), EVENTS);
    let (bytes, block) = (path.metadata().expect("the file").len() as usize, vec![1; 1 << 20]);
    case.save("writing", &json!(bytes));
    let plain = |mut file: File| {
        (0..bytes).step_by(block.len()).try_for_each(|done| file.write_all(&block[..block.len().min(bytes - done)]))
    };
    let mut group = case.group(criterion, "writing");
    group.bench_function("skx", |timer| timer.iter_batched(fresh, write, BatchSize::PerIteration));
    group.bench_function("peer", |timer| {
        timer.iter_batched(fresh, |file| plain(file).expect("room on the disk"), BatchSize::PerIteration)
    });
    std::fs::remove_file(&path).expect("the file");
}
