//! The order in which the greedy heuristics give their states.

use std::cmp::Reverse;

use hashbrown::DefaultHashBuilder;
use priority_queue::PriorityQueue;
use skx_core::Node;

/// The lowest priority first, and among equals the state found last, which lies farthest from the input.
pub struct LowestFirst(PriorityQueue<Node, (Reverse<i64>, Node), DefaultHashBuilder>);

impl LowestFirst {
    /// From the priority of each state in turn.
    pub fn new(priorities: impl Iterator<Item = i64>) -> Self {
        Self((0..).zip(priorities).map(|(node, priority)| (node, (Reverse(priority), node))).collect())
    }

    pub fn contains(&self, node: Node) -> bool {
        self.0.contains(&node)
    }

    /// Does nothing for a state that has been taken.
    pub fn update(&mut self, node: Node, priority: i64) {
        self.0.change_priority(&node, (Reverse(priority), node));
    }

    pub fn peek(&self) -> Option<Node> {
        self.0.peek().map(|(node, _)| *node)
    }

    pub fn pop(&mut self) -> Option<Node> {
        self.0.pop().map(|(node, _)| node)
    }
}
