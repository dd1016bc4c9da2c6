//! The boundary with METIS.

use std::sync::{Mutex, PoisonError};

use skx_core::{Error, Result, Seed};

use super::undirected::Undirected;

/// METIS draws from the C library's one `rand` stream, so calls that overlap would give other answers each time.
static METIS: Mutex<()> = Mutex::new(());

fn metis_seed(seed: Seed) -> i32 {
    (seed.0 >> 33) as i32
}

/// One for each vertex, and one for each entry of [`Undirected::arrays`]. All are above 0.
pub struct Weights {
    pub vertices: Vec<i32>,
    pub edges: Vec<i32>,
}

/// Splits a graph into two sides of about equal size with few edges between them. Gives each vertex's side.
pub fn bisect(graph: &Undirected, weights: Option<&Weights>, seed: Seed) -> Result<Vec<bool>> {
    let (row_starts, adjacent) = graph.arrays();
    if adjacent.is_empty() {
        return Ok((0..graph.len()).map(|vertex| vertex % 2 == 1).collect());
    }
    let failed = |cause: &dyn std::fmt::Display| Error::plugin("nested-dissection", format!("METIS failed: {cause}"));
    let mut sides = vec![0; graph.len()];
    let _alone = METIS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut call = metis::Graph::new(1, 2, row_starts, adjacent).map_err(|error| failed(&error))?;
    if let Some(weights) = weights {
        call = call.set_vwgt(&weights.vertices).set_adjwgt(&weights.edges);
    }
    call.set_option(metis::option::Seed(metis_seed(seed)))
        // The imbalance that `METIS_NodeND` allows its own separators.
        .set_option(metis::option::UFactor(200))
        .part_recursive(&mut sides)
        .map_err(|error| failed(&error))?;
    Ok(sides.into_iter().map(|side| side == 1).collect())
}

/// The vertices in the elimination order of `METIS_NodeND`.
#[expect(unsafe_code, reason = "METIS_NodeND has no safe wrapper")]
pub fn node_nd(graph: &Undirected, seed: Seed) -> Result<Vec<usize>> {
    let (row_starts, adjacent) = graph.arrays();
    if adjacent.is_empty() {
        return Ok((0..graph.len()).collect());
    }
    let (mut row_starts, mut adjacent, mut vertices) = (row_starts.to_vec(), adjacent.to_vec(), graph.len() as i32);
    let (mut order, mut places) = (vec![0; graph.len()], vec![0; graph.len()]);
    let mut options = [-1; metis::NOPTIONS];
    options[metis_sys::moptions_et_METIS_OPTION_SEED as usize] = metis_seed(seed);
    let _alone = METIS.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: an `Undirected` is symmetric and free of self-loops, and this one has an edge. Each array is owned here
    // and has the length that METIS expects, and the vertex weights may be null.
    let status = unsafe {
        metis_sys::METIS_NodeND(
            &raw mut vertices,
            row_starts.as_mut_ptr(),
            adjacent.as_mut_ptr(),
            std::ptr::null_mut(),
            options.as_mut_ptr(),
            order.as_mut_ptr(),
            places.as_mut_ptr(),
        )
    };
    if status != metis_sys::rstatus_et_METIS_OK {
        return Err(Error::plugin("metis-node-nd", format!("METIS failed with status {status}")));
    }
    Ok(order.into_iter().map(|vertex| vertex as usize).collect())
}
