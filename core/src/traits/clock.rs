/// The time that all scopes of a walk share. It may run fast or slow, which makes them busy or quiet together.
pub trait Clock {
    /// The real seconds from `now` in which as much happens as in `seconds` at the usual pace.
    fn stretch(&mut self, now: i64, seconds: f64) -> f64;
}

/// A clock that always has the usual pace.
#[derive(Debug, Clone, Copy)]
pub struct SteadyClock;

impl Clock for SteadyClock {
    fn stretch(&mut self, _now: i64, seconds: f64) -> f64 {
        seconds
    }
}
