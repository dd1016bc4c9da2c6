//! Which command wrote a trace. A command replaces only what it wrote itself.

/// It is told by the first bytes. Each has the version, 2, as another kind of integer, and other writers use the
/// shortest. SimKube reads them all alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    /// `skx import`.
    Imported,
    /// `skx generate`.
    Generated,
    /// `skx dsb`.
    Simulated,
    /// `skx record`.
    Recorded,
    /// `skx cut` and `skx advise --apply`.
    Edited,
}

impl Provenance {
    /// How such a file begins.
    pub fn signature(self) -> &'static [u8] {
        match self {
            Self::Imported => b"\x85\xa7version\xcd\x00\x02",
            Self::Generated => b"\x85\xa7version\xce\x00\x00\x00\x02",
            Self::Simulated => b"\x85\xa7version\xcf\x00\x00\x00\x00\x00\x00\x00\x02",
            Self::Recorded => b"\x85\xa7version\xd1\x00\x02",
            Self::Edited => b"\x85\xa7version\xd2\x00\x00\x00\x02",
        }
    }
}
