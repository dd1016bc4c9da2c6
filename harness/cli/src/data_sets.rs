//! The public data sets, where they are kept, and their download.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use skx_core::{Error, Result};
use skx_lab::{OutputFile, sha256};

#[derive(Serialize, Deserialize)]
pub struct DataSet {
    pub name: String,
    pub description: String,
    pub credit: String,
    pub terms: String,
    pub files: Vec<DataFile>,
}

#[derive(Serialize, Deserialize)]
pub struct DataFile {
    /// Under the data folder.
    pub path: String,
    pub url: String,
    pub bytes: u64,
    sha256: String,
}

pub fn all() -> Result<Vec<DataSet>> {
    #[derive(Deserialize)]
    struct List {
        sets: Vec<DataSet>,
    }

    toml::from_str::<List>(include_str!("data_sets.toml"))
        .map(|list| list.sets)
        .map_err(|error| Error::input("the list of data sets", error))
}

/// `SKX_DATA_DIR`, or else a folder in the user's cache.
pub fn folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("SKX_DATA_DIR").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("skx")))
}

impl DataFile {
    fn matches(&self, bytes: &[u8]) -> bool {
        sha256(bytes) == self.sha256
    }

    pub fn is_in(&self, folder: &Path) -> bool {
        std::fs::read(folder.join(&self.path)).is_ok_and(|bytes| self.matches(&bytes))
    }

    /// Downloads it from its own address, or from a mirror that is laid out like the data folder.
    pub fn fetch(&self, folder: &Path, mirror: Option<&str>) -> Result<()> {
        let file = OutputFile::claim_new(folder.join(&self.path))?;
        let url = mirror.map_or(self.url.clone(), |mirror| format!("{}/{}", mirror.trim_end_matches('/'), self.path));
        skx_live::crypto_provider();
        let request = ureq::get(&url)
            .config()
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_global(Some(Duration::from_secs(600)))
            .build();
        let body = request.call().map_err(|error| Error::input(&url, error))?.into_body();
        let mut bytes = Vec::new();
        body.into_reader().take(self.bytes + 1).read_to_end(&mut bytes).map_err(|error| Error::input(&url, error))?;
        if !self.matches(&bytes) {
            return Err(Error::input(&url, "the download does not have the published SHA-256, and is not kept"));
        }
        file.write(|out| out.write_all(&bytes).map_err(|error| Error::Input(error.to_string())))
    }
}
