//! Walkers.

mod clocked;
mod markov;
mod merge;
