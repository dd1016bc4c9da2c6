use std::ops::ControlFlow;

use crate::error::Result;
use crate::model::ArrivalStream;
use crate::random::Stream;
use crate::traits::WalkStart;

/// Draws Jobs, CronJobs and bare Pods, which come and go instead of scaling. Each is like a recorded one.
#[typetag::serde(tag = "type")]
pub trait ArrivalModel: Send + Sync {
    /// Learns one stream. With `None`, its objects do in each sample just what they did in the input.
    fn fit(&self, stream: &ArrivalStream) -> Result<Option<Box<dyn Arrivals>>>;
}

/// What an [`ArrivalModel`] learned of one stream. An object is known by its place in [`ArrivalStream::objects`].
///
/// # Laws
/// - Arrivals come in time order, after the walk's start and no later than its end.
/// - All randomness comes from the stream that is passed in.
pub trait Arrivals: Send + Sync {
    /// Gives `emit` the time of each arrival and the object that it is like, until that breaks. They are to come `rate`
    /// times as often as in the input.
    fn draw(
        &self,
        start: &WalkStart,
        rate: f64,
        random: &mut Stream,
        emit: &mut dyn FnMut(i64, usize) -> ControlFlow<()>,
    );

    /// The object whose lifetime and pods one like `object` gets, if it has already lived for `age` seconds.
    fn draw_life(&self, object: usize, age: i64, start: &WalkStart, random: &mut Stream) -> usize;
}
