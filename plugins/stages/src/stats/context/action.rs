//! What one event does to one workload, in terms that carry over to another workload.

use skx_core::{ABSENT, Member};

/// The cost of an edge that lacks one part of a wanted composite change.
const LACKING: f64 = 3.0;
/// A part of the wrong size costs the logarithm of the ratio, up to this, since any size is better than none.
const WRONG_SIZE: f64 = LACKING * 0.9;
/// Beyond that it costs this share of the logarithm, which still prefers the nearer of two wrong sizes.
const TIE_BREAK: f64 = 0.01;

/// What happens to the workload itself, beside its numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Kind {
    #[default]
    Scale,
    Create,
    Delete,
    Rollout,
    /// Other requests, with or without another manifest.
    Resize,
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Action {
    pub kind: Kind,
    pub replicas: i64,
}

impl Action {
    /// `None` if the member is the same in both states.
    pub fn between(member: &Member, from: &[i64], to: &[i64]) -> Option<Self> {
        let (from, to) = (&from[member.fields.clone()], &to[member.fields.clone()]);
        let replicas = to[1] - from[1];
        let kind = match (from[0], to[0]) {
            _ if from == to => return None,
            (ABSENT, _) => return Some(Self { kind: Kind::Create, replicas }),
            (_, ABSENT) => return Some(Self { kind: Kind::Delete, ..Self::default() }),
            _ if from[2..] != to[2..] => Kind::Resize,
            (from, to) if from != to => Kind::Rollout,
            _ => Kind::Scale,
        };
        Some(Self { kind, replicas })
    }

    /// What is left of it for the forest, which does not learn resizes.
    pub fn without_resize(self) -> Option<Self> {
        let kind = if self.kind == Kind::Resize { Kind::Scale } else { self.kind };
        Some(Self { kind, ..self }).filter(|action| *action != Self::default())
    }

    pub fn is_scaling_only(&self) -> bool {
        self.kind == Kind::Scale
    }

    /// How far `offered` is from this wanted action. `None` if it does something that this one does not, or nothing that it does.
    pub fn distance(&self, offered: &Self) -> Option<f64> {
        let is_lifecycle = |action: &Self| matches!(action.kind, Kind::Create | Kind::Delete);
        if is_lifecycle(self) || is_lifecycle(offered) {
            return (self.kind == offered.kind)
                .then(|| (self.replicas as f64).ln_1p() - (offered.replicas as f64).ln_1p())
                .map(f64::abs);
        }
        let parts = |action: &Self| {
            [action.replicas as f64, f64::from(action.kind == Kind::Rollout), f64::from(action.kind == Kind::Resize)]
        };
        let cost = |(wanted, offered): (f64, f64)| match offered {
            0.0 => Some(if wanted == 0.0 { 0.0 } else { LACKING }),
            _ => {
                let off = (wanted / offered).ln().abs();
                (wanted * offered > 0.0).then(|| off.min(WRONG_SIZE + TIE_BREAK * off))
            }
        };
        parts(self).into_iter().zip(parts(offered)).map(cost).sum()
    }
}
