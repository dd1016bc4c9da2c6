//! Contractors.

mod exact;
mod pruned;
mod shortcut;
