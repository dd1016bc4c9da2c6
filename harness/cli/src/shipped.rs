//! The configurations and experiments that are built into the program.

use skx_lab::Shipped;

macro_rules! embedded {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name, ".toml")))),*]
    };
}

pub const SHIPPED: Shipped = Shipped {
    configs: embedded!("configs": "default", "paper"),
    experiments: embedded!("experiments": "ablation", "nd-vs-metric", "realism"),
};
