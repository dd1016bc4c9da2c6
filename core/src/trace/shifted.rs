//! A trace at another date.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Catalog, Change, Ending, EventSink, EventSource};
use crate::error::Result;

/// The events of `source`, each `seconds` later.
pub struct Shifted<S> {
    source: S,
    seconds: i64,
}

impl<S> Shifted<S> {
    /// `seconds` may be negative.
    pub fn new(source: S, seconds: i64) -> Self {
        Self { source, seconds }
    }
}

impl<S: EventSource> EventSource for Shifted<S> {
    fn catalog(&self) -> &Arc<Catalog> {
        self.source.catalog()
    }

    fn stream(&self, sink: &mut EventSink<'_>) -> Result<Ending> {
        if self.seconds == 0 {
            return self.source.stream(sink);
        }
        let mut ending = self.source.stream(&mut |time, changes| {
            let time = time + self.seconds;
            sink(time, &changes.iter().map(|change| Change { time, ..change.clone() }).collect::<Vec<_>>())
        })?;
        ending.end += self.seconds;
        for pod in ending.lifecycles.values_mut().flat_map(BTreeMap::values_mut).flatten() {
            pod.start += self.seconds;
            pod.end = pod.end.map(|end| end + self.seconds);
        }
        ending.gauges.values_mut().for_each(|gauge| *gauge = gauge.later(self.seconds));
        ending.holes.iter_mut().for_each(|hole| *hole = hole.later(self.seconds));
        Ok(ending)
    }
}
