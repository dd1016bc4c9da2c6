//! Deep Q-learning, for any game whose moves can be listed.

mod network;
mod q_learning;

pub(crate) use self::network::Network;
pub(crate) use self::q_learning::{Choice, Game, Updates, train};
