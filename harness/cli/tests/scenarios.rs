//! `generate --load` and `--scenario`, on inputs whose right answers are known.

use std::collections::BTreeMap;

use crate::support::{Sandbox, events};

const HOUR: i64 = 3600;
/// Monday, 6 January 2025.
const START: i64 = 1_736_121_600;

/// One workload's replicas from each second since its trace's start.
#[derive(Debug, PartialEq)]
struct Replicas(Vec<(i64, i64)>);

impl Replicas {
    fn at(&self, time: i64) -> i64 {
        self.0.iter().rfind(|(since, _)| *since <= time).map_or(0, |(_, replicas)| *replicas)
    }

    fn mean(&self, times: std::ops::Range<i64>) -> f64 {
        times.clone().step_by(60).map(|time| self.at(time) as f64).sum::<f64>() / times.step_by(60).count() as f64
    }

    /// The time and the size of each change within `times`.
    fn steps(&self, times: std::ops::Range<i64>) -> Vec<(i64, i64)> {
        let steps = self.0.windows(2).map(|pair| (pair[1].0, pair[1].1 - pair[0].1));
        steps.filter(|(time, step)| times.contains(time) && *step != 0).collect()
    }

    fn range(&self) -> (i64, i64) {
        let values = || self.0.iter().map(|(_, replicas)| *replicas);
        (values().min().unwrap(), values().max().unwrap())
    }
}

/// By workload, in the first trace that `skx COMMAND` writes.
fn replicas(sandbox: &Sandbox, command: &str) -> BTreeMap<String, Replicas> {
    let folder = if command.starts_with("dsb") { "simulated" } else { "made" };
    sandbox.ok(&format!("{command} --out {folder}"));
    sandbox.ok(&format!("export {folder}/trace-000.sktrace --out made.csv"));
    let (rows, mut all) = (sandbox.csv("made.csv"), BTreeMap::new());
    let start: i64 = rows[0]["time"].parse().unwrap();
    for row in rows {
        let own = all.entry(row["workload"].clone()).or_insert(Replicas(Vec::new()));
        own.0.push((row["time"].parse::<i64>().unwrap() - start, row["replicas"].parse().unwrap()));
    }
    all
}

/// `shop.sktrace`: four days in which `web` and `api` follow the sun, and `db` never scales. `traffic.csv` has its load.
fn with_shop() -> Sandbox {
    let (sandbox, mut table) = (Sandbox::new(), "time,web,api,db\n".to_owned());
    let mut traffic = "time,requests\n".to_owned();
    for time in (0..=96 * HOUR).step_by(300) {
        let load = 2.0 - (std::f64::consts::TAU * time as f64 / 86_400.0).cos();
        table += &format!("{},{},{},3\n", START + time, (10.0 * load).ceil(), (4.0 * load).ceil());
        traffic += &format!("{},{}\n", START + time, 500.0 * load);
    }
    sandbox.write("shop.csv", table);
    sandbox.write("traffic.csv", traffic);
    sandbox.ok("import csv shop.csv --column replicas=* --out shop.sktrace");
    sandbox
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value / expected - 1.0).abs() < 0.1, "{value} is not near {expected}");
}

#[test]
fn replicas_follow_the_load_in_proportion_and_a_load_of_1_changes_nothing() {
    let (sandbox, day) = (with_shop(), 0..24 * HOUR);
    let of = |flags: &str| replicas(&sandbox, &format!("generate shop.sktrace --duration 1d {flags}"));
    let (plain, tripled, halved) = (of(""), of("--load 3"), of("--load 0.5"));
    assert_eq!(of("--load 1"), plain);
    assert_near(tripled["web"].mean(day.clone()), 60.0);
    assert_near(tripled["api"].mean(day.clone()), 24.0);
    assert_near(halved["web"].mean(day.clone()), 10.5);
    // Multiplied output would have the same moments, and only multiples of 3.
    let [more, usual] = [&tripled, &plain].map(|all| all["web"].steps(day.clone()).len());
    assert!(2 * more > 3 * usual, "{more} steps against {usual}");
    assert!(tripled["web"].0.iter().any(|(_, replicas)| replicas % 3 != 0));
    assert!(halved["web"].at(0) <= 6 && tripled["db"].range() == (3, 3));

    let said = sandbox.json("generate shop.sktrace --load 3 --out made")["scenario"].clone();
    assert!(said["highest_factor"] == 3.0 && said["recorded_peak"] == 45.0 && said["still"][0] == "default/db");
    assert_near(said["peak"].as_f64().unwrap(), 3.0 * 42.0 + 3.0);
    let text = sandbox.ok("generate shop.sktrace --load 3 --out made").stdout;
    assert!(text.contains("3.00 times the recorded") && text.contains("1 of 3 workloads never scaled"), "{text}");
}

#[test]
fn a_spike_has_the_steps_and_the_slow_scale_down_of_the_recording() {
    // Each hour it climbs from 10 to 20 by 2 a minute, waits ten minutes, and falls by 1 every two minutes.
    let (sandbox, mut table) = (Sandbox::new(), "time,web\n0,10\n".to_owned());
    for hour in 0..24 {
        (1..=5).for_each(|step| table += &format!("{},{}\n", hour * HOUR + 60 * step, 10 + 2 * step));
        (1..=10).for_each(|step| table += &format!("{},{}\n", hour * HOUR + 780 + 120 * step, 20 - step));
    }
    sandbox.write("in.csv", table);
    sandbox.ok("import csv in.csv --column replicas=* --out in.sktrace");
    sandbox.write("flat.csv", "time,load\n0,1\n14400,1\n");
    let traffic = "traffic = { file = 'flat.csv', column = 'load', recorded = 1 }";
    sandbox.write("spike.toml", format!("{traffic}\nevents = [{{ at = '1h', lasts = '30m', load = 4 }}]"));
    let web = &replicas(&sandbox, "generate in.sktrace --scenario spike.toml")["web"];
    let (before, up, down) = (web.at(HOUR - 1), web.steps(HOUR..2 * HOUR - 1800), web.steps(2 * HOUR - 1800..4 * HOUR));
    assert_near(web.at(HOUR + 1700) as f64, 4.0 * before as f64);
    assert!(up.len() >= 5 && up.windows(2).all(|pair| pair[1].0 - pair[0].0 == 60), "{up:?}");
    assert!((HOUR + 1800 + 600..HOUR + 1800 + 800).contains(&down[0].0), "{down:?}");
    assert!(down.len() >= 15 && down.windows(2).all(|pair| pair[1].0 - pair[0].0 == 120), "{down:?}");
    assert_eq!(web.at(4 * HOUR), before);
}

#[test]
fn a_spike_rises_and_falls_when_that_of_a_simulated_autoscaler_does() {
    let sandbox = Sandbox::new();
    sandbox.write("spike.toml", "[[events]]\nat = '01:00'\nlasts = '20m'\nload = 3");
    let simulate = "dsb social-network --profile steady --duration 2h";
    sandbox.ok(&format!("{simulate} --out normal"));
    let truth = replicas(&sandbox, &format!("{simulate} --seed 2 --scenario spike.toml"));
    let sample = replicas(&sandbox, "generate normal --scenario spike.toml");
    for (minute, is_high) in [(59, false), (62, true), (84, true), (87, false)] {
        for (name, own) in [("truth", &truth["nginx-thrift"]), ("sample", &sample["nginx-thrift"])] {
            assert_eq!(own.at(60 * minute) >= 8, is_high, "{name} at minute {minute}: {own:?}");
        }
    }
}

#[test]
fn growth_events_and_rules_reach_just_their_workloads_under_every_flag() {
    let sandbox = with_shop();
    sandbox.write(
        "all.toml",
        "growth = { rate = '100%', per = '2d' }\n\
         events = [{ at = '14h', lasts = '1h', ramp = '5m', load = 2, workloads = ['default/w*'] }]\n\
         workloads = [{ match = 'api', min = 6, max = 10 }, { match = 'db', min = 4 }]",
    );
    let growth = |hours: f64| (hours / 48.0).exp2();
    for (flags, names) in [
        ("", ["web", "api", "db"]),
        ("--continue", ["web", "api", "db"]),
        ("--scale 2", ["web-2", "api-2", "db-2"]),
        ("--anonymize", ["", "", ""]),
        ("--start 2025-11-28 --load 1", ["web", "api", "db"]),
    ] {
        let made = replicas(&sandbox, &format!("generate shop.sktrace --scenario all.toml --duration 3d {flags}"));
        // A token does not tell which workload it is, and its size does.
        let mut by_size: Vec<&Replicas> = made.values().collect();
        by_size.sort_by_key(|own| std::cmp::Reverse(own.range().1));
        let [web, api, db] = [0, 1, 2].map(|rank| made.get(names[rank]).unwrap_or(by_size[rank]));
        assert_near(web.mean(14 * HOUR..15 * HOUR), 2.0 * 28.0 * growth(14.5));
        assert_near(web.mean(59 * HOUR..61 * HOUR), 30.0 * growth(60.0));
        assert!(api.at(60) == 6 && api.range().1 == 10 && db.at(60) == 4 && db.range().1 == 4, "{flags}");
        assert_eq!(web.at(0), 10, "{flags}");
    }
    sandbox.write(
        "hold.toml",
        "load = 2\n[[workloads]]\nmatch = '*'\nhold = true\n[[workloads]]\nmatch = 'api'\nhold = false",
    );
    let made = replicas(&sandbox, "generate shop.sktrace --scenario hold.toml --duration 1d");
    assert!(made["web"].range() == (10, 10) && made["api"].range().1 >= 22);
}

#[test]
fn a_date_is_read_by_the_clock_of_the_output() {
    let sandbox = with_shop();
    sandbox.write("dated.toml", "[[events]]\nat = 2025-11-28T02:00:00Z\nlasts = '1h'\nload = 5");
    let command = "generate shop.sktrace --scenario dated.toml --duration 6h";
    let web = &replicas(&sandbox, &format!("{command} --start 2025-11-28"))["web"];
    assert!(web.at(2 * HOUR - 1) < 15 && web.at(2 * HOUR + 600) > 50, "{web:?}");
    assert!(sandbox.ok(&format!("{command} --out made")).stderr.contains("event 1 of the scenario"));
}

#[test]
fn a_recorded_autoscaler_s_maximum_holds_and_is_named_until_the_scenario_raises_it() {
    let sandbox = Sandbox::new();
    let web = |replicas| skx_core::fixtures::deployment("n", "web", replicas, &serde_json::json!({}));
    let hpa = serde_json::json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": { "name": "web", "namespace": "n" },
        "spec": { "scaleTargetRef": { "kind": "Deployment", "name": "web" }, "minReplicas": 2, "maxReplicas": 9 },
    });
    let later = (1..40).map(|step| (600 * step, vec![web(5 + step as u32 % 3)]));
    sandbox.write_trace("in.json", &[(0, vec![web(5), hpa])].into_iter().chain(later).collect::<Vec<_>>());
    assert_eq!(replicas(&sandbox, "generate in.json --load 4")["web"].range(), (9, 9));
    assert_eq!(replicas(&sandbox, "generate in.json --load 0.1")["web"].range(), (2, 2));
    assert!(sandbox.ok("generate in.json --load 4 --out made").stderr.contains("maxReplicas of the HPA"));
    sandbox.write("raised.toml", "workloads = [{ match = 'web', max = 100 }]");
    assert!(replicas(&sandbox, "generate in.json --load 4 --scenario raised.toml")["web"].range().0 > 15);
}

#[test]
fn a_measured_traffic_takes_the_place_of_the_drawn_load() {
    let sandbox = with_shop();
    sandbox.write(
        "friday.csv",
        "When;Requests\n28.11.2025 09:00;1500\n28.11.2025 11:00;500\n28.11.2025 13:00;3000\n28.11.2025 15:00;3000\n",
    );
    for (recorded, header) in [("'traffic.csv'", "time"), ("1000", "When")] {
        sandbox.write("friday.csv", sandbox.read("friday.csv").replace("When", "time").replace("time", header));
        let traffic =
            format!("[traffic]\nfile = 'friday.csv'\ncolumn = 'requests'\ntime = '{header}'\nrecorded = {recorded}");
        sandbox.write("friday.toml", traffic + "\nvalues = 'rate'");
        let web = &replicas(&sandbox, "generate shop.sktrace --scenario friday.toml")["web"];
        for (hour, expected) in [(1, 30.5), (3, 10.5), (5, 60.5)] {
            assert_near(web.at(hour * HOUR) as f64, expected);
        }
        assert_eq!(sandbox.json("inspect made")["duration_seconds"], 8 * HOUR);
        assert_eq!(events(&sandbox.path("made/trace-000.sktrace"))[0].ts, 1_764_320_400);
    }
    sandbox.write(
        "gaps.csv",
        "time,load\n01/02/2025 00:00,\n01/02/2025 01:00,1\n01/02/2025 02:00,2\n01/02/2025 03:00,n/a\n",
    );
    sandbox.write("gaps.toml", "[traffic]\nfile = 'gaps.csv'\ncolumn = 'load'\nrecorded = 1\n");
    sandbox.fails("generate shop.sktrace --scenario gaps.toml --out made", 2, &["gaps.csv", "date_order = "]);
    sandbox.write("gaps.toml", sandbox.read("gaps.toml") + "date_order = 'dmy'");
    let web = &replicas(&sandbox, "generate shop.sktrace --scenario gaps.toml")["web"];
    assert!(web.at(2 * HOUR - 1) < 25 && web.at(3 * HOUR) > 35, "{web:?}");
    sandbox.write(
        "friday.toml",
        "[traffic]\nfile = 'friday.csv'\ncolumn = 'requests'\ntime = 'When'\nrecorded = 'friday.csv'",
    );
    sandbox.fails(
        "generate shop.sktrace --scenario friday.toml --out made",
        2,
        &["no traffic at the times of the recording"],
    );
}

#[test]
fn a_workload_that_did_not_go_with_the_traffic_keeps_its_own_walk_and_none_stay_none() {
    let (sandbox, mut table) = (with_shop(), "time,workload,replicas\n".to_owned());
    for hour in 0..=96 {
        let (time, is_day) = (START + hour * HOUR, (6..18).contains(&(hour % 24)));
        let counts = [("night", if is_day { 1 } else { 5 }), ("day", if is_day { 6 } else { 0 }), ("off", 0)];
        counts.iter().for_each(|(name, count)| table += &format!("{time},{name},{count}\n"));
    }
    // It comes after the last measured traffic.
    (97..110).for_each(|hour| table += &format!("{},new,{}\n", START + hour * HOUR, 2 + hour % 2));
    sandbox.write("in.csv", table);
    sandbox.ok("import csv in.csv --out in.sktrace");
    sandbox.write("same.toml", "traffic = { file = 'traffic.csv', column = 'requests', recorded = 'traffic.csv' }");
    let said = sandbox.json("generate in.sktrace --scenario same.toml --continue --out made")["scenario"].clone();
    assert_eq!(said["apart_from_traffic"], serde_json::json!(["default/night", "default/new"]));
    for seed in 1..=5 {
        let made = replicas(&sandbox, &format!("generate in.sktrace --scenario same.toml --continue --seed {seed}"));
        assert!(
            made["night"].range().1 <= 7 && made["new"].range().1 <= 5 && made["off"].range() == (0, 0),
            "{made:?}"
        );
        assert!(made["day"].at(24 * HOUR) == 0 && made["day"].at(36 * HOUR) >= 4, "{made:?}");
    }
}

#[test]
fn arrivals_come_as_many_times_as_often_as_the_load_says() {
    let (sandbox, mut stream) = (Sandbox::new(), skx_core::Seed(1).stream());
    let rows = (0..4000).map(|_| format!("{},300,{}\n", stream.below(48 * HOUR as usize), ["a", "b"][stream.below(2)]));
    sandbox.write("jobs.csv", "start,duration,group\n".to_owned() + &rows.collect::<String>());
    sandbox.ok("import jobs jobs.csv --out jobs.sktrace");
    sandbox.write("rush.toml", "load = 2\nevents = [{ at = '12h', lasts = '12h', load = 3, workloads = ['a/*'] }]");
    for flags in ["", "--set arrivals=resample", "--anonymize --continue"] {
        sandbox.ok(&format!("generate jobs.sktrace --scenario rush.toml {flags} --out made"));
        let made = events(&sandbox.path("made/trace-000.sktrace"));
        let count = |hours: std::ops::Range<i64>| {
            let within = made.iter().filter(|event| hours.contains(&((event.ts - made[0].ts) / HOUR)));
            within.map(|event| event.applied_objs.len() as f64).sum()
        };
        assert_near(count(24..48), 2.0 * 2000.0);
        assert_near(count(12..24), 2.0 * (3.0 * 500.0 + 500.0));
    }
    sandbox.fails("generate jobs.sktrace --load 2 --set arrivals=replay --out made", 2, &["cannot follow a load"]);
}

#[test]
fn each_mistake_in_a_scenario_has_its_place_and_nothing_is_written() {
    let sandbox = with_shop();
    let mistakes = [
        ("[[workloads]]\nmatch = 'wbe'\nhold = true", "s.toml:2:1: `workloads.0.match`: this matches nothing"),
        ("[[events]]\nat = '1h'\nload = 2\nworkloads = ['web', 'x*']", "s.toml:4:21: `events.0.workloads.1`"),
        ("[[events]]\nat = 14\nload = 2", "s.toml:2:1: `events.0.at`: 14 needs a unit"),
        ("[[events]]\nat = '1h'\nlast = '5m'\nload = 2", "did you mean `lasts`?"),
        ("load = -1", "s.toml:1:1: `load`"),
        ("load = '+50%'", "write 1.5"),
        ("growth = { rate = 20, per = '30d' }", "such as \"20%\""),
        ("workloads = [{ match = 'web', min = 5, max = 2 }]", "above the `max`"),
        ("workloads = [{ match = '*', min = 5 }, { match = 'db', max = 2 }]", "default/db gets a `min` of 5"),
        ("traffic = { file = 'none.csv', column = 'x', recorded = 1 }", "there is no file none.csv"),
        ("traffic = { file = 'traffic.csv', column = 'x', recorded = 1 }", "there is no column `x`"),
    ];
    for (text, message) in mistakes {
        sandbox.write("s.toml", text);
        sandbox.fails("generate shop.sktrace --scenario s.toml --anonymize --out made", 2, &[message]);
    }
    sandbox.write("s.toml", "growth = { rate = '900%', per = '1h' }");
    sandbox.fails("generate shop.sktrace --scenario s.toml --out made", 3, &["the limit is 1000"]);
    sandbox.fails("generate shop.sktrace --scenario black-fridy --out made", 2, &["did you mean `black-friday`?"]);
    sandbox.fails("generate shop.sktrace --load 0 --out made", 2, &["above 0"]);
    sandbox.fails("generate shop.sktrace --load 2 --events 5 --out made", 2, &["cannot be used with"]);
    for config in ["paper", "independent"] {
        sandbox.fails(
            &format!("generate shop.sktrace --load 2 --config {config} --out made"),
            2,
            &["cannot follow a load"],
        );
    }
    assert!(!sandbox.path("made/trace-000.sktrace").exists());
}

#[test]
fn each_shipped_scenario_raises_the_peak_gives_valid_traces_and_is_drawn() {
    let sandbox = with_shop();
    for entry in std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("configs/scenarios").read_dir().unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().display().to_string();
        let generate = format!("generate shop.sktrace --scenario {name} --samples 3 --plot plot.svg");
        assert!(
            sandbox.json(&format!("{generate} --jobs 1 --out one"))["scenario"]["highest_factor"].as_f64() > Some(1.0)
        );
        sandbox.ok(&format!("{generate} --jobs 2 --out two"));
        assert!(sandbox.contents("one") == sandbox.contents("two"), "{name}");
        sandbox.ok("validate one");
        let plot = sandbox.read("plot.svg");
        assert!([&name, "the recording", "all pods", "default/web"].iter().all(|text| plot.contains(text)), "{name}");
    }
    sandbox.write("mine.svg", "<svg/>");
    sandbox.fails("generate shop.sktrace --plot mine.svg --out one", 2, &["will not replace it"]);
    sandbox.fails("generate shop.sktrace --plot plot.png --out one", 2, &["must end in .svg"]);
}

#[test]
fn an_experiment_scores_a_scenario_against_its_truth_and_refuses_to_learn_from_that() {
    let sandbox = Sandbox::new();
    let experiment = |scenario: &str, seed: u32| {
        let runs = "type = 'dsb', profile = 'ramp', runs = 2";
        let dataset =
            format!("name = 'd'\nsource = {{ {runs} }}\ntruth = {{ {runs}, seed = {seed} }}\nscenario = {scenario}");
        sandbox.write(
            "e.toml",
            format!("seeds = 1\n[[variants]]\nname = 'v'\n[[datasets]]\n{dataset}\nsamples = 3\nmetrics = ['level']"),
        );
    };
    sandbox.write("double.toml", "load = 2");
    experiment("'double.toml'", 2);
    sandbox.ok("run e.toml --out out");
    let results = sandbox.csv("out/results.csv");
    assert_near(results[0]["mean"].parse().unwrap(), 1.0);
    assert!(
        results.iter().all(|row| row["metric"].contains("level")) && sandbox.read("out/table.md").contains("3 samples")
    );
    experiment("{ load = 1 }", 1);
    sandbox.fails("run e.toml --out out", 2, &["would see the answer"]);
}
