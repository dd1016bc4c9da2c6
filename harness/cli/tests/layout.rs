//! Holds the code to the architecture page.

use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path())
}

fn crates() -> Vec<PathBuf> {
    [Path::new(ROOT).join("core")]
        .into_iter()
        .chain(["plugins", "harness"].into_iter().flat_map(|group| below(&Path::new(ROOT).join(group))))
        .collect()
}

#[test]
fn only_the_binary_the_example_and_the_benchmarks_depend_on_more_than_core() {
    let mut checked = 0;
    for text in crates().iter().filter_map(|folder| std::fs::read_to_string(folder.join("Cargo.toml")).ok()) {
        let manifest: toml::Table = text.parse().unwrap();
        let allowed: &[&str] = match manifest["package"]["name"].as_str().unwrap() {
            "skx-bench" => continue,
            "skx-core" => &[],
            "skx-example" => &["skx-core", "skx-sdk"],
            _ => &["skx-core"],
        };
        let own = manifest["dependencies"].as_table().unwrap().keys().filter(|name| name.starts_with("skx"));
        assert!(own.eq(allowed), "{}", manifest["package"]["name"]);
        checked += 1;
    }
    assert!(checked >= 12);
}

#[test]
fn no_files_import_each_other() {
    let roots = crates().into_iter().flat_map(|folder| ["src/lib.rs", "src/main.rs"].map(|root| folder.join(root)));
    let roots: Vec<PathBuf> = roots.filter(|root| root.exists()).collect();
    let cycles: Vec<_> = roots.iter().flat_map(|root| crate::imports::import_cycles(root)).collect();
    assert!(roots.len() >= 13 && cycles.is_empty(), "{cycles:#?}");
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    below(folder).flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn each_kind_of_plumbing_has_one_home() {
    let homes: [(&str, &[&str]); 8] = [
        ("csv::ReaderBuilder", &["plugins/formats/src/table", "harness/report/src/csv_file.rs"]),
        ("SVGBackend::", &["harness/report/src/figures/mod.rs"]),
        ("File::create", &["harness/lab/src/output.rs"]),
        ("fs::write(", &[]),
        ("thiserror::", &["core/src/error.rs", "core/src/trace/quantity.rs"]),
        (" println!", &["plugins/example"]),
        ("eprintln!", &["plugins/sdk/src/panics.rs"]),
        ("std::fs", &["plugins/formats", "harness/cli", "harness/lab", "harness/live"]),
    ];
    for file in crates()
        .iter()
        .map(|folder| folder.join("src"))
        .filter(|folder| folder.exists())
        .flat_map(|folder| sources(&folder))
    {
        let text = std::fs::read_to_string(&file).unwrap();
        let is_in_code = |call: &str| text.lines().any(|line| line.contains(call) && !line.starts_with("//!"));
        for (call, places) in homes.into_iter().filter(|(call, _)| is_in_code(call)) {
            assert!(
                places.iter().any(|place| file.starts_with(Path::new(ROOT).join(place))),
                "{} has {call}",
                file.display()
            );
        }
    }
}
