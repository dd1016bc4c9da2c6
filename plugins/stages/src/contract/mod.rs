//! Contractors.

mod dense;
mod exact;
mod pruned;
mod shortcut;
