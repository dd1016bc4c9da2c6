//! Contractors.

mod dense;
mod exact;
mod pruned;
mod same_way;
mod shortcut;
mod vanishing;
