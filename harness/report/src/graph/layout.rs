//! Places states on a staggered grid, so that labels cannot overlap and the picture has a known size.

use skx_core::Seed;

/// Free cells let a graph keep its shape.
const CELLS_A_STATE: f64 = 1.35;
/// Cells are wider than they are high, so a grid has fewer columns than rows.
const COLUMNS_A_ROW: f64 = 0.7;
/// More moves give shorter edges, and take longer in proportion.
const MOVES_A_STATE: usize = 6000;

/// Each state's centre, in cells, found by annealing so that the edges are short.
pub fn place(states: usize, edges: &[(usize, usize)]) -> Vec<(f64, f64)> {
    let columns = (CELLS_A_STATE * COLUMNS_A_ROW * states as f64).sqrt().ceil().max(1.0) as usize;
    let cells = ((CELLS_A_STATE * states as f64) as usize).next_multiple_of(columns);
    let centre = |cell: usize| ((cell % columns) as f64 + 0.5 * (cell / columns % 2) as f64, (cell / columns) as f64);
    let mut neighbours = vec![Vec::new(); cells];
    for &(from, to) in edges {
        neighbours[from].push(to);
        neighbours[to].push(from);
    }
    // The items past the last state stand for free cells.
    let mut cell_of: Vec<usize> = (0..cells).collect();
    let strain = |cell_of: &[usize], item: usize| {
        let (x, y) = centre(cell_of[item]);
        let others = neighbours[item].iter().map(|&other| centre(cell_of[other]));
        others.map(|(other_x, other_y)| (x - other_x).powi(2) + (0.6 * (y - other_y)).powi(2)).sum::<f64>()
    };
    let (moves, mut stream) = (MOVES_A_STATE * states, Seed(0).stream());
    for done in 0..moves {
        let temperature = 10.0 * 0.002f64.powf(done as f64 / moves as f64);
        let (a, b) = (stream.below(states), stream.below(cells));
        let before = strain(&cell_of, a) + strain(&cell_of, b);
        cell_of.swap(a, b);
        if strain(&cell_of, a) + strain(&cell_of, b) - before > temperature * stream.exponential() {
            cell_of.swap(a, b);
        }
    }
    let centres: Vec<_> = cell_of[..states].iter().map(|&cell| centre(cell)).collect();
    let (left, top) = centres.iter().fold((f64::MAX, f64::MAX), |(left, top), (x, y)| (left.min(*x), top.min(*y)));
    centres.into_iter().map(|(x, y)| (x - left + 0.5, y - top + 0.5)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_states_share_a_place_and_a_path_has_short_edges() {
        let path: Vec<_> = (0..29).map(|step| (step * 7 % 30, (step + 1) * 7 % 30)).collect();
        let places = place(30, &path);
        assert!((0..30).all(|a| (0..a).all(|b| places[a] != places[b])));
        assert!(
            path.iter()
                .all(|&(a, b)| (places[a].0 - places[b].0).abs() <= 1.5 && (places[a].1 - places[b].1).abs() <= 2.0)
        );
        assert_eq!(place(1, &[]), [(0.5, 0.5)]);
    }
}
