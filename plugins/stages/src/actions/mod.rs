//! Action sets.

mod atomic;
mod observed;
