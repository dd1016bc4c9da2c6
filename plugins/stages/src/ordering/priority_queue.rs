//! A queue of states whose priorities change.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use skx_core::Node;

/// Gives the lowest priority first, and among equals the state found last, which lies farthest from the input.
pub struct PriorityQueue {
    /// May hold outdated entries, which are skipped.
    heap: BinaryHeap<(Reverse<i64>, Node)>,
    /// `None` once a state has been taken.
    current: Vec<Option<i64>>,
}

impl PriorityQueue {
    pub fn new(priorities: impl Iterator<Item = i64>) -> Self {
        let current: Vec<_> = priorities.map(Some).collect();
        Self {
            heap: current.iter().flatten().zip(0..).map(|(priority, node)| (Reverse(*priority), node)).collect(),
            current,
        }
    }

    pub fn contains(&self, node: Node) -> bool {
        self.current[node as usize].is_some()
    }

    /// Does nothing for a state that has been taken.
    pub fn update(&mut self, node: Node, priority: i64) {
        if let Some(current) = self.current[node as usize].as_mut().filter(|current| **current != priority) {
            *current = priority;
            self.heap.push((Reverse(priority), node));
        }
    }

    pub fn peek(&mut self) -> Option<Node> {
        while let Some(&(Reverse(priority), node)) = self.heap.peek() {
            if self.current[node as usize] == Some(priority) {
                return Some(node);
            }
            self.heap.pop();
        }
        None
    }

    pub fn pop(&mut self) -> Option<Node> {
        let node = self.peek()?;
        self.current[node as usize] = None;
        Some(node)
    }
}
