//! From the paths that users write to files.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern, glob_with};
use skx_core::{Error, Result, SourceRequest};

/// Finds each path under the first of the request's folders that has it, or gives one that none has. A path with `*`
/// stands for all that match it, in the order of their names.
pub fn locate(paths: &[PathBuf], request: &SourceRequest) -> Result<Vec<PathBuf>, PathBuf> {
    let mut found = Vec::new();
    for path in paths {
        let mut in_each = request.folders.iter().map(|folder| matches(folder, path));
        found.extend(in_each.find(|files| !files.is_empty()).ok_or(path.clone())?);
    }
    Ok(found)
}

fn matches(folder: &Path, path: &Path) -> Vec<PathBuf> {
    if folder.join(path).exists() {
        return vec![folder.join(path)];
    }
    let pattern = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(path);
    let without_hidden = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    glob_with(&pattern.to_string_lossy(), without_hidden).into_iter().flatten().flatten().collect()
}

/// The paths, with each folder replaced by the wanted files that are in it or below it, but for hidden ones.
pub fn files_in(paths: &[PathBuf], is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let mut inside = matches(path, Path::new("**/*"));
        inside.retain(|file| file.is_file() && is_wanted(file));
        if inside.is_empty() {
            return Err(Error::input(path.display(), "this folder has no file of that format"));
        }
        files.extend(inside);
    }
    Ok(files)
}
