//! The objects of a stream that arrived in one second.

use std::ops::Range;

use skx_core::ArrivalStream;

#[derive(Debug, Clone)]
pub struct Batch {
    pub trace: usize,
    pub time: i64,
    /// Their places in the stream.
    pub objects: Range<usize>,
}

/// Trace by trace, in time order. What was there at the start did not arrive.
pub fn batches(stream: &ArrivalStream) -> Vec<Batch> {
    let (mut batches, mut first) = (Vec::new(), 0);
    for together in stream.objects.chunk_by(|a, b| (a.trace, a.created) == (b.trace, b.created)) {
        let objects = first..first + together.len();
        first = objects.end;
        if !together[0].is_of_opening {
            batches.push(Batch { trace: together[0].trace, time: together[0].created, objects });
        }
    }
    batches
}
