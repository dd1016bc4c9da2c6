use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skx_core::{Goal, Mistake, Result, Score, Seed, SettingsReader, Stream, Study, StudyData, StudySetup};

use super::value_in;
use crate::learning::{Choice, Game, Network, Updates, train};

const SIDE: usize = 20;
/// The cells along each block's CPU arm and along its memory arm, which share their corner.
const ARMS: [(usize, usize); 3] = [(2, 3), (2, 4), (3, 4)];
const GAMES: usize = 100;
const FEATURES: usize = 5;
/// What a cell that will stay empty costs the learner.
const CELL_COST: f32 = 0.02;
const DISCOUNT: f32 = 0.99;

/// The puzzle of Roh, Choi and Park's CO-TRIS: how many blocks a player fits into a grid of 20 x 20.
///
/// A block is an L with one arm for CPU and one for memory. The paper gives the arms of one, 2 and 3 cells; the other
/// two are assumed to be 2 and 4, and 3 and 4. Blocks come at random, and fall straight down in any of their eight
/// orientations. No row is cleared, and the game ends at the first block that fits nowhere. A block has 5 cells on
/// average, so a full grid has about 80. A variant sets `player`: random, greedy (the fewest new holes, then the lowest
/// place), or learned (the learner of the `learned` placement, which also takes `updates`). A trial plays 100 games,
/// none of which training has seen. The learner pays for each cell that stays empty, when it is covered or when the game
/// ends. That asks for the same as the paper's point for each block, but tells sooner which move was at fault.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct CoTris {}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Player {
    Random,
    Greedy,
    Learned,
}

skx_core::register!(Study, CoTris);

#[typetag::serde(name = "co-tris")]
impl Study for CoTris {
    fn set_up(&self, settings: Value) -> Result<StudySetup, Vec<Mistake>> {
        let mut reader = SettingsReader::new(settings);
        let player = reader.value("player").unwrap_or(Player::Learned);
        let updates: Updates = reader.value("updates").unwrap_or_default();
        reader.finish(|| Some(StudySetup::new(json!({ "player": player, "updates": updates }), Vec::new())))
    }

    fn run(&self, _: &StudyData, settings: &Value, seed: Seed) -> Result<Vec<Score>> {
        let (player, updates) = (value_in(settings, "player")?, value_in(settings, "updates")?);
        let network = (player == Player::Learned).then(|| train(&mut Puzzle::new(), updates, seed));
        let ends: Vec<Grid> =
            (0..GAMES).map(|game| play(player, network.as_ref(), seed.derive("game", game))).collect();
        let mean = |of: fn(&Grid) -> usize| ends.iter().map(of).sum::<usize>() as f64 / GAMES as f64;
        Ok(vec![
            Score::new("blocks", Ok(mean(|grid| grid.blocks))),
            Score::new("filled_percent", Ok(100.0 * mean(|grid| grid.cells) / (SIDE * SIDE) as f64)),
        ])
    }

    fn goal(&self, _score: &str) -> Option<Goal> {
        Some(Goal::Higher)
    }
}

fn play(player: Player, network: Option<&Network>, seed: Seed) -> Grid {
    let (mut puzzle, mut blocks, mut whims) = (Puzzle::new(), seed.stream(), seed.derive("moves", 0).stream());
    loop {
        let choices = puzzle.offer(&mut blocks);
        let merit =
            |(index, (choice, (grid, top))): (usize, (&Choice<FEATURES>, &(Grid, usize)))| match (player, network) {
                (_, Some(network)) => (index, f64::from(choice.q(network))),
                (Player::Greedy, _) => (index, -((grid.holes() * 2 * SIDE + top) as f64)),
                _ => (index, whims.uniform()),
            };
        let merits = choices.iter().zip(&puzzle.outcomes).enumerate().map(merit);
        let Some((best, _)) = merits.reduce(|best, other| if other.1 > best.1 { other } else { best }) else {
            return puzzle.grid;
        };
        puzzle.take(best, &mut blocks);
    }
}

/// Nothing slides under an overhang, so the columns' heights are all that matters.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Grid {
    heights: [usize; SIDE],
    cells: usize,
    blocks: usize,
}

/// For each column of a block, its lowest row and the row above its highest.
type Outline = Vec<(usize, usize)>;

impl Grid {
    fn holes(&self) -> usize {
        self.heights.iter().sum::<usize>() - self.cells
    }

    /// A block that fits nowhere closes the grid: all that is empty becomes holes.
    fn is_closed(&self) -> bool {
        self.heights == [SIDE; SIDE]
    }

    /// The grid with a block dropped at a column, and that block's top, if it stays inside.
    fn with(mut self, outline: &Outline, left: usize) -> Option<(Self, usize)> {
        let columns = self.heights.get_mut(left..left + outline.len())?;
        let floor = columns.iter().zip(outline).map(|(height, (low, _))| height.saturating_sub(*low)).max()?;
        columns.iter_mut().zip(outline).for_each(|(height, (_, high))| *height = floor + high);
        let top = *columns.iter().max()?;
        self.cells += outline.iter().map(|(low, high)| high - low).sum::<usize>();
        self.blocks += 1;
        (top <= SIDE).then_some((self, top))
    }

    fn features(&self) -> [f32; FEATURES] {
        let steps = || self.heights.windows(2).map(|pair| pair[0].abs_diff(pair[1]));
        let height_at = |column: usize| self.heights.get(column).copied().unwrap_or(SIDE);
        let well = |column: usize| {
            height_at(column.wrapping_sub(1)).min(height_at(column + 1)).saturating_sub(self.heights[column])
        };
        [
            (self.heights.iter().sum(), SIDE * SIDE),
            (steps().sum(), 100),
            (self.heights.into_iter().max().unwrap_or(0), SIDE),
            ((0..SIDE).map(|column| well(column).saturating_sub(2)).sum(), 40),
            (steps().filter(|step| *step > 0).count(), SIDE),
        ]
        .map(|(count, scale)| count as f32 / scale as f32)
    }
}

/// The four corners that an L's corner can be in, with its arms either way round.
fn orientations((cpu, memory): (usize, usize)) -> Vec<Outline> {
    let outline = |(width, height): (usize, usize), is_mirrored: bool, is_flipped: bool| {
        let row = if is_flipped { (height - 1, height) } else { (0, 1) };
        let upright = if is_mirrored { width - 1 } else { 0 };
        (0..width).map(|column| if column == upright { (0, height) } else { row }).collect()
    };
    (0..8).map(|way| outline(if way < 4 { (cpu, memory) } else { (memory, cpu) }, way & 1 == 1, way & 2 == 2)).collect()
}

struct Puzzle {
    shapes: [Vec<Outline>; 3],
    grid: Grid,
    /// What each move of the last offer leaves, and the top of its block.
    outcomes: Vec<(Grid, usize)>,
}

impl Puzzle {
    fn new() -> Self {
        Self { shapes: ARMS.map(orientations), grid: Grid::default(), outcomes: Vec::new() }
    }
}

impl Game<FEATURES> for Puzzle {
    fn restart(&mut self, _: &mut Stream) {
        self.grid = Grid::default();
    }

    fn offer(&mut self, stream: &mut Stream) -> Vec<Choice<FEATURES>> {
        let (grid, shape) = (self.grid, &self.shapes[stream.below(ARMS.len())]);
        let drops = shape.iter().flat_map(|outline| (0..SIDE).filter_map(move |left| grid.with(outline, left)));
        self.outcomes = drops.collect();
        if self.outcomes.is_empty() && !grid.is_closed() {
            self.outcomes.push((Grid { heights: [SIDE; SIDE], ..grid }, SIDE));
        }
        let choice = |(after, _): &(Grid, usize)| Choice {
            reward: -CELL_COST * (after.holes() - grid.holes()) as f32,
            discount: if after.is_closed() { 0.0 } else { DISCOUNT },
            features: after.features(),
        };
        self.outcomes.iter().map(choice).collect()
    }

    fn take(&mut self, choice: usize, _: &mut Stream) -> bool {
        self.grid = self.outcomes[choice].0;
        true
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn there_are_24_blocks_and_they_fall_as_on_a_grid_of_cells() {
        let outlines: Vec<Outline> = ARMS.into_iter().flat_map(orientations).collect();
        assert_eq!(BTreeSet::from_iter(&outlines).len(), 24);
        let (mut stream, mut grid, mut filled) = (Seed(1).stream(), Grid::default(), BTreeSet::new());
        for _ in 0..300 {
            let (outline, left) = (&outlines[stream.below(24)], stream.below(SIDE));
            let cells_at = |floor: usize| {
                (left..)
                    .zip(outline)
                    .flat_map(move |(column, (low, high))| (*low..*high).map(move |row| (column, floor + row)))
            };
            let floor = (0..2 * SIDE)
                .rev()
                .take_while(|&floor| cells_at(floor).all(|cell| !filled.contains(&cell)))
                .last()
                .unwrap();
            let is_inside = cells_at(floor).all(|(column, row)| column < SIDE && row < SIDE);
            assert_eq!(grid.with(outline, left).is_some(), is_inside);
            if let Some((after, _)) = grid.with(outline, left) {
                filled.extend(cells_at(floor));
                grid = after;
            }
            let is_hole = |&(column, row): &(usize, usize)| {
                !filled.contains(&(column, row)) && (row..SIDE).any(|above| filled.contains(&(column, above)))
            };
            let holes = (0..SIDE * SIDE).map(|cell| (cell / SIDE, cell % SIDE)).filter(is_hole).count();
            assert_eq!((grid.cells, grid.holes()), (filled.len(), holes));
        }
        assert!(grid.blocks > 20);
    }
}
