//! From stored trials to means, intervals and tests.

pub mod comparison;
pub mod statistics;
pub mod tabulation;
