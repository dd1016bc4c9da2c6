//! Draws the recorded object whose lifetime an arrival gets.

use std::collections::HashMap;

use skx_core::{ArrivalStream, Stream};

/// Requests that fewer recorded objects have than this borrow lifetimes from the whole stream.
const MIN_ALIKE: usize = 5;
/// A near lifetime is within this share of ranks of the recorded object's own.
const NEAR_RANKS: f64 = 0.03;

#[derive(Clone, Copy)]
struct Life {
    lasted: i64,
    /// Whether both its beginning and its end were seen.
    is_whole: bool,
    /// Whether it was there at the start and its end was seen, so that what was left of it is known.
    has_known_rest: bool,
    /// The same for objects with the same requests.
    kind: usize,
}

pub struct Lifetimes {
    /// By object.
    lives: Vec<Life>,
    /// Objects, the shortest-lived first: by kind, and all of them.
    alike: Vec<Vec<usize>>,
    everyone: Vec<usize>,
}

impl Lifetimes {
    pub fn of(stream: &ArrivalStream) -> Self {
        let (mut kinds, mut lives) = (HashMap::new(), Vec::new());
        for own in &stream.objects {
            let count = kinds.len();
            let kind = *kinds.entry(&own.spec.requests).or_insert(count);
            let has_known_rest = own.is_of_opening && own.is_over();
            lives.push(Life { lasted: own.lasted(), is_whole: own.is_whole(), has_known_rest, kind });
        }
        let (mut everyone, mut alike) = (Vec::from_iter(0..lives.len()), vec![Vec::new(); kinds.len()]);
        everyone.sort_by_key(|object| lives[*object].lasted);
        everyone.iter().for_each(|object| alike[lives[*object].kind].push(*object));
        Self { lives, alike, everyone }
    }

    pub fn kind(&self, object: usize) -> usize {
        self.lives[object].kind
    }

    /// One with the requests of `object` that lasted beyond `age`, and with `is_near` about as long as `object` did. One
    /// that was cut short by the start or the end of its trace hands on to a longer one, as in the Kaplan-Meier estimate.
    /// The longest is taken as it is, and may never end.
    pub fn draw(&self, object: usize, age: i64, is_near: bool, random: &mut Stream) -> usize {
        let own = self.lives[object];
        if own.has_known_rest && age == 0 {
            return object;
        }
        let alike = Some(&self.alike[own.kind]).filter(|alike| alike.len() >= MIN_ALIKE).unwrap_or(&self.everyone);
        let longer_than = |lasted: i64| &alike[alike.partition_point(|other| self.lives[*other].lasted <= lasted)..];
        let mut choices = if age > 0 { longer_than(age) } else { &alike[..] };
        if is_near && age == 0 {
            let rank = alike.partition_point(|other| self.lives[*other].lasted < own.lasted);
            // Near either end the reach is shorter, or the few longest lives would come less often than they did.
            let reach = (2.0 * NEAR_RANKS * rank.min(alike.len() - rank) as f64).ceil() as usize;
            choices = &alike[rank.saturating_sub(reach)..alike.len().min(rank + reach + 1)];
        }
        let mut chosen = object;
        while let Some(&next) = choices.get(random.below(choices.len())) {
            chosen = next;
            choices = if self.lives[next].is_whole { &[] } else { longer_than(self.lives[next].lasted) };
        }
        chosen
    }
}
