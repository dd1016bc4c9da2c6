//! Action sets.

mod atomic;
mod observed;
mod replica_range;
