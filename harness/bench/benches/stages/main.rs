//! Each stage beside its peer, on one thread. `compare.py` runs this and the peers that are not written in Rust.

mod contraction;
mod expansion;
mod inputs;
mod walking;
mod writing;

use std::time::Duration;

use criterion::Criterion;
use skx_stages as _;

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("a pool of one thread");
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .nresamples(2000)
        .output_directory(&inputs::output("criterion"))
        .configure_from_args();
    expansion::beside_a_hash_map(&mut criterion);
    contraction::ordering_beside_metis(&mut criterion);
    contraction::shortcut_beside_fast_paths(&mut criterion);
    contraction::exact(&mut criterion);
    walking::steps(&mut criterion);
    writing::beside_plain_bytes(&mut criterion);
}
