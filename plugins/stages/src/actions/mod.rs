//! Action sets.

mod atomic;
