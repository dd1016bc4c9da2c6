//! Advice, start-up and quota figures against cases worked by hand, and against a simulation.

mod advice;
mod quota;
mod requests;
mod startup;
