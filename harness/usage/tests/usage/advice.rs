use skx_core::{Seconds, Seed, UsageSample, UsageSeries};
use skx_usage::{Advice, Stationarity, Verdict};

const MIB: f64 = (1 << 20) as f64;

fn samples(values: impl IntoIterator<Item = f64>) -> Vec<UsageSample> {
    values.into_iter().zip(0..).map(|(value, step)| UsageSample { time: 300 * step, value }).collect()
}

fn noise(count: usize, seed: u64) -> impl Iterator<Item = f64> {
    let mut stream = Seed(seed).stream();
    (0..count).map(move |_| stream.normal())
}

fn walk(count: usize, seed: u64) -> impl Iterator<Item = f64> {
    noise(count, seed).scan(100.0, |level, step| {
        *level += step;
        Some(*level)
    })
}

fn advise(cpu: Vec<UsageSample>, memory: Vec<UsageSample>) -> Advice {
    let mut series = UsageSeries::new("pod/main", Some("app:1".into()));
    (series.cpu, series.memory) = (cpu, memory);
    Advice::new(&[series], Seconds(86_400))
}

#[test]
fn the_test_rejects_one_random_walk_in_twenty_and_all_noise() {
    let is_stationary = |values: Vec<UsageSample>| Stationarity::of(&values).verdict == Verdict::Stationary;
    let rejected = (0..2000).filter(|&seed| is_stationary(samples(walk(200, seed)))).count();
    assert!((70..150).contains(&rejected), "{rejected}");
    assert!((0..200).filter(|&seed| is_stationary(samples(noise(200, seed).map(|value| 5.0 + value)))).count() >= 198);
}

#[test]
fn a_constant_gets_the_middle_of_its_band() {
    let advice = advise(samples([1.0; 288]), samples([700.0 * MIB; 288]));
    let profile = &advice.profiles[0].profile;
    // The square roots of 1 x 2, and of 700 x 1000.
    assert_eq!((profile.cpu, profile.memory, profile.confident), (Some(1.415), Some(837 << 20), true));
    assert_eq!(advice.containers[0].cpu.verdict, Verdict::Constant);
}

#[test]
fn awkward_series_get_a_stated_result_and_never_a_request_of_0() {
    let steady = || samples(noise(288, 1).map(|value| (100.0 + value) * MIB));
    let gappy = samples([5.0; 288]).into_iter().filter(|sample| sample.time % 43_200 < 6000).collect();
    let cases = [
        (samples([0.5; 3]), steady(), false, "cpu: too few samples", Verdict::TooFewSamples),
        (samples([0.0; 288]), steady(), true, "", Verdict::Constant),
        (
            samples([0.0; 288]),
            samples([0.0; 288]),
            false,
            "memory: always under 100 kB, which no running container is",
            Verdict::Constant,
        ),
        (samples((0..288).map(f64::from)), steady(), false, "cpu: not stationary", Verdict::NotStationary),
        (samples((0..288).map(|step| f64::from(5 + step % 3))), steady(), true, "", Verdict::Repeating),
        (
            samples(walk(288, 3).zip(0..).map(|(level, step)| level + f64::from(step))),
            steady(),
            false,
            "cpu: not stationary",
            Verdict::NotStationary,
        ),
        (gappy, steady(), false, "cpu: mostly gaps", Verdict::Constant),
        (Vec::new(), steady(), true, "cpu: no samples in this window", Verdict::NoSamples),
        (Vec::new(), Vec::new(), false, "no samples", Verdict::NoSamples),
    ];
    for (index, (cpu, memory, confident, note, verdict)) in cases.into_iter().enumerate() {
        let advice = advise(cpu, memory);
        let (image, test) = (&advice.profiles[0], &advice.containers[0].cpu);
        assert_eq!(
            (image.profile.confident, &*image.notes.join("; "), test.verdict),
            (confident, note, verdict),
            "case {index}"
        );
        assert!(image.profile.cpu.is_none_or(|cores| cores > 0.0) && image.profile.memory != Some(0));
    }
}

#[test]
fn bursty_usage_is_covered_rather_than_centred() {
    let days = samples(noise(288 * 200, 1).map(f64::exp));
    let advice = advise(days, Vec::new());
    assert!(advice.profiles[0].notes.iter().any(|note| note.contains("bursty")));
    assert!(advice.backtest.cpu.judged == 199 && advice.backtest.cpu.p95_above < 15, "{:?}", advice.backtest.cpu);
}

#[test]
fn advice_is_from_the_latest_window_and_judged_on_windows_that_it_has_not_seen() {
    let levels = [1.0, 1.0, 2.0, 0.5];
    let advice = advise(samples(levels.into_iter().flat_map(|level| [level; 288])), Vec::new());
    let (image, judged) = (&advice.profiles[0], advice.backtest.cpu);
    assert_eq!((image.profile.cpu, image.windows.len()), (Some(0.708), 4));
    assert_eq!([judged.judged, judged.in_band, judged.p95_above, judged.peak_above], [3, 1, 1, 1]);
}

#[test]
fn spellings_of_an_image_are_pooled_and_one_much_larger_container_takes_the_confidence() {
    let container = |image: &str, cores: f64| {
        let mut series = UsageSeries::new("main", Some(image.into()));
        series.cpu = samples([cores; 30]);
        series
    };
    let mut usage = vec![container("app", 1.0); 30];
    usage.push(container("docker.io/library/app:latest@sha256:0", 10.0));
    let profiles = Advice::new(&usage, Seconds(86_400)).profiles;
    assert!(
        profiles.len() == 1 && !profiles[0].profile.confident && profiles[0].notes[0].contains("containers differ")
    );
}
