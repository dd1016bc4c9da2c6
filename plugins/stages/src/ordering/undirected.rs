//! A chain's shape without directions, weights or self-loops: the only kind of graph that METIS can be given.

use skx_core::Chain;

/// Symmetric adjacency in METIS's compressed rows, with no self-loop and no repeated edge.
#[derive(Debug, Clone)]
pub struct Undirected {
    row_starts: Vec<i32>,
    adjacent: Vec<i32>,
}

impl Undirected {
    pub fn of(chain: &Chain) -> Self {
        let pairs = chain
            .nodes()
            .flat_map(|node| chain.row(node).iter().map(move |edge| (node as usize, edge.target as usize)));
        Self::from_pairs(chain.len(), pairs)
    }

    pub fn from_pairs(vertices: usize, pairs: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut pairs: Vec<(u32, u32)> =
            pairs.filter(|(a, b)| a != b).map(|(a, b)| (a.min(b) as u32, a.max(b) as u32)).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let mut row_starts = vec![0; vertices + 1];
        pairs.iter().flat_map(|&(a, b)| [a, b]).for_each(|vertex| row_starts[vertex as usize + 1] += 1);
        (0..vertices).for_each(|vertex| row_starts[vertex + 1] += row_starts[vertex]);
        // Sorted pairs fill each row in order.
        let (mut ends, mut adjacent) = (row_starts.clone(), vec![0; 2 * pairs.len()]);
        for (vertex, other) in pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            adjacent[ends[vertex as usize] as usize] = other as i32;
            ends[vertex as usize] += 1;
        }
        Self { row_starts, adjacent }
    }

    fn push_row(&mut self, row: impl Iterator<Item = i32>) {
        self.adjacent.extend(row);
        self.row_starts.push(self.adjacent.len() as i32);
    }

    pub fn len(&self) -> usize {
        self.row_starts.len() - 1
    }

    pub fn neighbours(&self, vertex: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        let row = self.row_starts[vertex] as usize..self.row_starts[vertex + 1] as usize;
        self.adjacent[row].iter().map(|&neighbour| neighbour as usize)
    }

    /// METIS's `xadj` and `adjncy`.
    pub fn arrays(&self) -> (&[i32], &[i32]) {
        (&self.row_starts, &self.adjacent)
    }

    /// The connected pieces that are left without the `excluded` vertices: each one's vertices, and its own graph.
    pub fn components(&self, excluded: &[bool]) -> Vec<(Vec<usize>, Self)> {
        let mut places = vec![-1; self.len()];
        let mut components = Vec::new();
        for root in (0..self.len()).filter(|&root| !excluded[root]) {
            if places[root] >= 0 {
                continue;
            }
            places[root] = 0;
            let (mut vertices, mut graph) = (vec![root], Self { row_starts: vec![0], adjacent: Vec::new() });
            while let Some(&vertex) = vertices.get(graph.len()) {
                graph.push_row(self.neighbours(vertex).filter(|&next| !excluded[next]).map(|next| {
                    if places[next] < 0 {
                        places[next] = vertices.len() as i32;
                        vertices.push(next);
                    }
                    places[next]
                }));
            }
            components.push((vertices, graph));
        }
        components
    }
}

#[cfg(test)]
impl Undirected {
    /// Up to `max` vertices, anywhere from no edge to many.
    pub fn random(max: usize, stream: &mut skx_core::Stream) -> Self {
        let vertices = 1 + stream.below(max);
        let pairs = stream.below(4 * vertices);
        Self::from_pairs(vertices, (0..pairs).map(|_| (stream.below(vertices), stream.below(vertices))))
    }
}
