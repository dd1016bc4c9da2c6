//! Walkers.

mod markov;
