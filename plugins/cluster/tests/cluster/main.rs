//! Replays against cases worked by hand, queueing theory, and a scheduler that is slow and plain.

mod by_hand;
mod oracles;
mod support;
mod traces;
