//! Times arrivals by the patterns of a recording: its time of day, day of the week, slow changes of rate, and bursts.
//!
//! The recording is cut into bins. Each bin of the output is made from a donor: a recorded bin that is like it in its
//! place in the recording, its hour and its day. Among those, a busy bin tends to follow a busy one. The donor's bursts
//! are then shuffled.

use skx_core::calendar::{HOUR, Timezone};
use skx_core::summary::mean;
use skx_core::{Origin, Seconds, Stream, Trace, WalkStart};

const HOURS_A_DAY: usize = 24;
const HOURS_A_WEEK: usize = 7 * HOURS_A_DAY;
/// Fewer batches than this show no pattern, and their gaps are resampled instead.
const MIN_BATCHES: usize = 60;
/// A recording under a day has this many bins. A longer one has a bin an hour.
const SHORT_BINS: i64 = 24;
/// Donors come from this many bins on either side: ten days, which hold each day of the week more than once.
const REACH: usize = 10 * HOURS_A_DAY;
/// The weight of a donor that is 0, 1 and 2 hours off the time of day.
const HOUR_WEIGHTS: [f64; 3] = [1.0, 0.4, 0.15];
/// A donor's weight falls to 1/e when its hour's or its weekday's usual rate is off by this much, as a logarithm.
/// That keeps the edges of a working day and of a weekend sharp.
const RATE_TOLERANCE: f64 = 0.3;
/// A busy bin's count strays from its donor's by this share of the donor's excess over the usual. Peaks can then be new,
/// and it makes up for the recorded bursts that the edge of a bin cuts in two.
const COUNT_NOISE: f64 = 0.4;
/// A rank that persists still moves by up to this much, so that a busy spell is not one donor over and over.
const RANK_STEP: f64 = 0.1;
/// A continuation ignores the time in which this first share of the batches came, since logs often begin nearly empty.
const LEAD_IN: f64 = 0.01;

/// The objects that arrived in one second.
#[derive(Debug, Clone, Copy)]
pub struct BinnedBatch {
    pub id: usize,
    pub time: i64,
    pub size: usize,
    /// The same for batches with the same requests.
    pub kind: usize,
}

pub struct Bins {
    start: i64,
    width: i64,
    timezone: Timezone,
    bins: Vec<Vec<BinnedBatch>>,
    /// By bin, how many objects arrive.
    counts: Vec<f64>,
    /// A bin's rank is the share of its peers that have fewer. This is the correlation of one rank with the next.
    persistence: f64,
    last_rank: f64,
    /// The first bin after the lead-in.
    first_busy: usize,
    /// With a bin an hour: the logarithm of the usual count by hour of the day, and by day of the week.
    calendar: Option<(Vec<f64>, Vec<f64>)>,
}

impl Bins {
    /// `batches` are in time order.
    pub fn learn(batches: Vec<BinnedBatch>, (first, last): (i64, i64), timezone: Timezone) -> Option<Self> {
        let duration = last - first;
        if batches.len() < MIN_BATCHES || duration > Seconds::MAX.0 {
            return None;
        }
        let has_days = duration >= HOURS_A_DAY as i64 * HOUR;
        let width = if has_days { HOUR } else { duration / SHORT_BINS };
        // Hours are those of the clock, and a part of one at either end joins its neighbour.
        let start = if has_days { (first + HOUR / 2).div_euclid(HOUR) * HOUR } else { first };
        let count = (last - start + width / 2) / width;
        let bin_of = |batch: &BinnedBatch| ((batch.time - start) / width).clamp(0, count - 1) as usize;
        let mut bins = vec![Vec::new(); count as usize];
        batches.iter().for_each(|batch| bins[bin_of(batch)].push(*batch));
        let lead_in = bin_of(&batches[(LEAD_IN * batches.len() as f64) as usize]);
        let first_busy = lead_in.min(bins.len().saturating_sub(HOURS_A_DAY));
        let counts: Vec<f64> = bins.iter().map(|bin| bin.iter().map(|batch| batch.size as f64).sum()).collect();
        let rank =
            |bin: usize| {
                let around = bin.saturating_sub(REACH)..counts.len().min(bin + REACH + 1);
                let peers = around.filter(|other| !has_days || hours_apart(*other, bin) <= 1);
                mean(peers.map(|other| {
                    (f64::from(counts[other] < counts[bin]) + f64::from(counts[other] <= counts[bin])) / 2.0
                }))
            };
        let ranks: Vec<f64> = (first_busy..counts.len()).map(rank).collect();
        let moment = |lag: usize| ranks.iter().zip(&ranks[lag..]).map(|(a, b)| (a - 0.5) * (b - 0.5)).sum::<f64>();
        let (persistence, last_rank) = (moment(1) / moment(0).max(f64::MIN_POSITIVE), ranks[ranks.len() - 1]);
        let mut recorded =
            Self { start, width, timezone, bins, counts, persistence, last_rank, first_busy, calendar: None };
        if has_days {
            let by_hour = recorded.usual_counts(HOURS_A_DAY, 1);
            recorded.calendar = Some((by_hour, recorded.usual_counts(HOURS_A_WEEK, HOURS_A_DAY)));
        }
        Some(recorded)
    }

    /// Local hours since the Unix epoch, within a week.
    fn hour(&self, bin: i64) -> usize {
        (self.timezone.local(self.start + bin * HOUR) / HOUR).rem_euclid(HOURS_A_WEEK as i64) as usize
    }

    /// The logarithm of the mean count in each stretch of `hours` within a period. One more bin, with the mean of all,
    /// stands for a stretch that the recording lacks.
    fn usual_counts(&self, period: usize, hours: usize) -> Vec<f64> {
        let busy = self.first_busy..self.bins.len();
        let of_all = mean(busy.clone().map(|bin| self.counts[bin]));
        let mut sums = vec![(of_all, 1.0); period / hours];
        for bin in busy {
            let (count, bins) = &mut sums[self.hour(bin as i64) % period / hours];
            (*count, *bins) = (*count + self.counts[bin], *bins + 1.0);
        }
        sums.into_iter().map(|(count, bins)| (count / bins).ln()).collect()
    }

    /// How well a recorded bin's hour and day suit those of a bin of the output.
    fn calendar_weight(&self, donor: usize, bin: i64) -> f64 {
        let Some((by_hour, by_day)) = &self.calendar else { return 1.0 };
        let (donor, wanted) = (self.hour(donor as i64), self.hour(bin));
        let Some(weight) = HOUR_WEIGHTS.get(hours_apart(donor, wanted)) else { return 0.0 };
        let hour_off = by_hour[donor % HOURS_A_DAY] - by_hour[wanted % HOURS_A_DAY];
        let day_off = by_day[donor / HOURS_A_DAY] - by_day[wanted / HOURS_A_DAY];
        weight * (-(hour_off.powi(2) + day_off.powi(2)) / RATE_TOLERANCE.powi(2)).exp().max(1e-9)
    }

    pub fn walk(&self, start: &WalkStart, scale: f64, random: &mut Stream) -> BinWalk<'_> {
        let bin = (start.time - self.start).div_euclid(self.width);
        let rank = if start.origin == Origin::LastState { self.last_rank } else { random.uniform() };
        BinWalk { recorded: self, start: *start, scale, pace: random.uniform(), bin, rank, due: Vec::new() }
    }
}

/// On the face of a 24-hour clock.
fn hours_apart(a: usize, b: usize) -> usize {
    let apart = a.abs_diff(b) % HOURS_A_DAY;
    apart.min(HOURS_A_DAY - apart)
}

/// The arrivals of one sample.
pub struct BinWalk<'a> {
    recorded: &'a Bins,
    start: WalkStart,
    scale: f64,
    /// How fast a continuation's donors move back into the recording. At 0 its latest rate stays for good.
    pace: f64,
    /// The next bin to fill, counted from the recording's first.
    bin: i64,
    /// That of the last donor among those that could have been drawn, from 0 for the quietest to 1.
    rank: f64,
    /// The times and batches that are left of the last bin, the latest first.
    due: Vec<(i64, usize)>,
}

impl BinWalk<'_> {
    /// The time and the id of the next batch. `None` once the walk is over.
    pub fn next(&mut self, random: &mut Stream) -> Option<(i64, usize)> {
        while self.due.is_empty() {
            let from = self.recorded.start + self.bin * self.recorded.width;
            if from > self.start.end {
                return None;
            }
            self.rank = self.next_rank(random);
            let (donor, usual) = self.draw_donor(random)?;
            let count = self.recorded.counts[donor];
            let strayed = (count + COUNT_NOISE * (count - usual).max(0.0) * random.normal()).max(0.0);
            self.due = self.remake(donor, self.scale * strayed / count.max(1.0), random);
            self.due.iter_mut().for_each(|(time, _)| *time += from);
            self.due.retain(|(time, _)| self.start.time < *time && *time <= self.start.end);
            self.due.sort_unstable_by(|a, b| b.cmp(a));
            self.bin += 1;
        }
        self.due.pop()
    }

    /// The recorded bins that may be used, and the one among them whose slow rate the output now has. A new trace goes
    /// along the recording, and a continuation back from its end. Both turn round where the recording ends.
    fn place(&self) -> (std::ops::Range<usize>, usize) {
        let (end, is_new) = (self.recorded.bins.len(), self.start.origin == Origin::FirstState);
        let usable = if is_new && self.bin < end as i64 { 0..end } else { self.recorded.first_busy..end };
        if self.bin < end as i64 {
            return (usable, self.bin.max(0) as usize);
        }
        let back =
            ((self.bin as usize - end) as f64 * if is_new { 1.0 } else { self.pace }) as usize % (2 * usable.len());
        let place = end - 1 - back.min(2 * usable.len() - 1 - back);
        (usable, place)
    }

    /// The donor at the current rank, and the mean count of those that could have been drawn.
    fn draw_donor(&self, random: &mut Stream) -> Option<(usize, f64)> {
        let (recorded, (usable, place)) = (self.recorded, self.place());
        let reach = if recorded.calendar.is_some() { REACH } else { SHORT_BINS as usize / 3 };
        let mut donors = Vec::new();
        for donor in usable.start.max(place.saturating_sub(reach))..usable.end.min(place + reach + 1) {
            let weight = recorded.calendar_weight(donor, self.bin);
            if weight > 0.0 {
                // What would reach past an end of the recording is folded back, so that its ends are drawn as often.
                let distances =
                    [donor.abs_diff(place), donor + place + 1 - 2 * usable.start, 2 * usable.end - 1 - donor - place];
                let nearness: usize = distances.iter().map(|distance| (reach + 1).saturating_sub(*distance)).sum();
                donors.push((donor, weight * nearness as f64));
            }
        }
        let total: f64 = donors.iter().map(|(_, weight)| weight).sum();
        let usual = donors.iter().map(|&(donor, weight)| recorded.counts[donor] * weight / total).sum();
        // Shuffled first, so that any of those with one count may be drawn.
        random.shuffle(&mut donors);
        donors.sort_by(|a, b| recorded.counts[a.0].total_cmp(&recorded.counts[b.0]));
        let mut below = self.rank * total;
        let reached = donors.iter().find(|(_, weight)| {
            below -= weight;
            below < 0.0
        });
        Some((reached.or(donors.last())?.0, usual))
    }

    /// Near the last, or any. Either way all ranks stay equally likely, so persistence changes neither the mean count
    /// nor its variance.
    fn next_rank(&self, random: &mut Stream) -> f64 {
        if random.uniform() >= self.recorded.persistence {
            return random.uniform();
        }
        let moved = (self.rank + RANK_STEP * (2.0 * random.uniform() - 1.0)).abs();
        moved.min(2.0 - moved)
    }

    /// `factor` times as many batches as the donor has, each with its seconds into the bin.
    fn remake(&self, donor: usize, factor: f64, random: &mut Stream) -> Vec<(i64, usize)> {
        let (recorded, width) = (&self.recorded.bins[donor], self.recorded.width);
        // A trace over the limit is refused before it fills the memory.
        let wanted = ((factor * recorded.len() as f64 + random.uniform()) as usize).min(Trace::MAX_CHANGES);
        let Some(last) = recorded.last() else { return Vec::new() };
        // Each batch with the gap before it. That of the first reaches round to the last.
        let before = std::iter::once(last.time - width).chain(recorded.iter().map(|batch| batch.time));
        let gapped: Vec<(f64, BinnedBatch)> =
            recorded.iter().zip(before).map(|(batch, before)| ((batch.time - before).max(1) as f64, *batch)).collect();
        let mut bursts: Vec<Vec<(f64, BinnedBatch)>> =
            gapped.chunk_by(|a, b| a.1.kind == b.1.kind).map(<[_]>::to_vec).collect();
        let mut made = Vec::new();
        while made.len() < wanted {
            random.shuffle(&mut bursts);
            for burst in &mut bursts {
                random.shuffle(&mut burst[1..]);
                made.extend_from_slice(burst);
            }
        }
        made.truncate(wanted);
        let stretch = width as f64 / made.iter().map(|(gap, _)| gap).sum::<f64>();
        let mut clock = random.uniform() * width as f64;
        let timed = |(gap, batch): (f64, BinnedBatch)| {
            clock += gap * stretch;
            (clock as i64 % width, batch.id)
        };
        made.into_iter().map(timed).collect()
    }
}
