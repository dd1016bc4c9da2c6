//! Ordering heuristics, and what they share.

mod dissection;
mod edge_difference;
mod lowest_first;
mod metis_calls;
mod metis_node_nd;
mod min_fill;
mod nested_dissection;
mod observed_last;
mod partitioner;
mod random;
mod sampled_walks;
mod separator;
mod undirected;
mod vertex_cover;
mod visit_probability;
mod weighted_dissection;
