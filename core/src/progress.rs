//! How long work reports that it is moving.

/// Hears about the progress of long work. Calls may come from several threads.
pub trait Progress: Sync {
    /// A step of `total` units has begun, and the step before it is over.
    fn begin(&self, _step: &str, _total: u64) {}
    /// `units` more of the current step are done.
    fn advance(&self, _units: u64) {}
    /// What the current unit is busy with.
    fn detail(&self, _text: &str) {}
}

/// Reports nothing.
#[derive(Debug, Clone, Copy)]
pub struct Silent;

impl Progress for Silent {}
