//! Walkers.

mod alias;
mod clocked;
mod markov;
mod merge;
mod scope_walker;
