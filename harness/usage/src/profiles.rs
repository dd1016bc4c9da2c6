//! The advised requests of each image, and their file.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use skx_core::Resource;

/// The version of the file.
pub(crate) const FORMAT: u32 = 1;

/// What the containers of one image should request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// As the usage named it.
    pub image: String,
    /// In cores. `None` if there was no sample of it.
    pub cpu: Option<f64>,
    /// In bytes.
    #[serde(default, deserialize_with = "bytes")]
    pub memory: Option<u64>,
    /// Whether the usage was steady enough to act on.
    pub confident: bool,
}

/// Other tools write a large number as `1.5e8`.
fn bytes<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    Ok(Option::<f64>::deserialize(input)?.map(|bytes| bytes.ceil() as u64))
}

impl Profile {
    /// In the units of [`Resource`].
    pub(crate) fn requests(&self) -> impl Iterator<Item = (Resource, i64)> {
        let cpu = self.cpu.map(|cores| (Resource::Cpu, ((cores * 1e3).round() as i64).max(1)));
        cpu.into_iter().chain(self.memory.map(|bytes| (Resource::Memory, bytes.try_into().unwrap_or(i64::MAX))))
    }
}

/// The confident profiles, by image.
#[derive(Debug, Clone, Default)]
pub struct Profiles(HashMap<String, Profile>);

impl FromIterator<Profile> for Profiles {
    fn from_iter<I: IntoIterator<Item = Profile>>(profiles: I) -> Self {
        Self(
            profiles
                .into_iter()
                .filter(|profile| profile.confident)
                .map(|profile| (plain_name(&profile.image), profile))
                .collect(),
        )
    }
}

impl Profiles {
    /// Reads what `skx advise` wrote. It needs only `profiles`.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            skx_profile_format: Option<u32>,
        }

        #[derive(Deserialize)]
        struct File {
            profiles: Vec<Profile>,
        }

        let version = serde_json::from_slice::<Version>(bytes).map_err(|error| error.to_string())?.skx_profile_format;
        if let Some(other) = version.filter(|version| *version != FORMAT) {
            return Err(format!("its format is version {other}, and this skx knows version {FORMAT}; upgrade skx"));
        }
        let File { profiles } = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
        match profiles.iter().find(|profile| profile.cpu.is_some_and(|cores| cores <= 0.0) || profile.memory == Some(0))
        {
            Some(wrong) => Err(format!("the profile of `{}` has a request that is not above 0", wrong.image)),
            None => Ok(profiles.into_iter().collect()),
        }
    }

    pub(crate) fn of_image(&self, image: &str) -> Option<&Profile> {
        self.0.get(&plain_name(image))
    }
}

/// A runtime reports `nginx` as `docker.io/library/nginx:latest`. A digest counts only where there is no tag.
pub(crate) fn plain_name(image: &str) -> String {
    let has_tag = |name: &&str| name.rsplit('/').next().is_some_and(|last| last.contains(':'));
    let name = image.split_once('@').map(|(name, _)| name).filter(has_tag).unwrap_or(image);
    let name = name.strip_prefix("docker.io/").or(name.strip_prefix("index.docker.io/")).unwrap_or(name);
    let name = name.strip_prefix("library/").unwrap_or(name);
    name.strip_suffix(":latest").unwrap_or(name).to_owned()
}
