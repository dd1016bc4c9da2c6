//! A value that is made from files, and made again when they change.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use skx_core::{Error, Result};

/// The latest good value, for any thread to read.
pub(super) struct Current<T>(Arc<RwLock<Option<T>>>);

impl<T> Clone for Current<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone> Current<T> {
    pub fn get(&self) -> Option<T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

pub(super) struct Reloading<T> {
    files: Vec<PathBuf>,
    make: Box<dyn Fn() -> Result<T> + Send>,
    /// Contents, not times, since Kubernetes swaps a mounted file by a link.
    seen: Option<Result<Vec<Vec<u8>>>>,
    pub current: Current<T>,
}

impl<T> Reloading<T> {
    pub fn new(files: Vec<PathBuf>, make: impl Fn() -> Result<T> + Send + 'static) -> Self {
        Self { files, make: Box::new(make), seen: None, current: Current(Arc::default()) }
    }

    /// Gives whether there is a new value. A change that cannot be used is an error once, and the old value stays.
    pub fn refresh(&mut self) -> Result<bool> {
        let read = |file: &PathBuf| std::fs::read(file).map_err(|error| Error::input(file.display(), error));
        let contents = self.files.iter().map(read).collect();
        if self.seen.as_ref() == Some(&contents) {
            return Ok(false);
        }
        self.seen.insert(contents).as_ref().map_err(Error::clone)?;
        let value = (self.make)()?;
        *self.current.0.write().unwrap_or_else(PoisonError::into_inner) = Some(value);
        Ok(true)
    }
}
