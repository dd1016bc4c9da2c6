//! Each import format, on files small enough to follow by hand.

use std::io::Write;

use serde_json::{Value, json};
use skx_core::{Measure, Result};
use skx_formats::{Import, Imported};

fn import(options: Value, files: &[(&str, &[u8])]) -> Result<Imported> {
    let folder = tempfile::tempdir().unwrap();
    let mut import: Import = serde_json::from_value(options).unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        import.files.push(folder.path().join(name));
    }
    import.read()
}

fn one(format: &str, text: &str) -> Result<Imported> {
    import(json!({ "format": format }), &[("in.csv", text.as_bytes())])
}

/// Each change as `seconds name replicas cpu memory gpu`, with memory in Mi.
fn changes(imported: &Imported) -> Vec<String> {
    let trace = &imported.trace;
    let line = |change: &skx_core::Change| {
        let values = change.to.as_ref().map(|spec| {
            Measure::ALL
                .map(|measure| (spec.measure(measure) >> if measure == Measure::Memory { 20 } else { 0 }).to_string())
        });
        format!(
            "{} {} {}",
            change.time - trace.start(),
            trace.catalog().key(change.object).name,
            values.map_or("deleted".to_owned(), |values| values.join(" "))
        )
    };
    trace.changes().iter().map(line).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

const CLEAN: &str =
    "time,workload,replicas,cpu,memory\n1648144104,web,2,0.5,1Gi\n1648144164,db,1500,1.125,\n1648144224,web,3,,512Mi\n";

#[test]
fn a_csv_as_people_save_it_reads_like_a_clean_one() {
    let utf16: Vec<u8> =
        format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 8] = [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace(',', ";").replace('.', ",").replace('\n', "\r\n").replace("1500", "1.500")).into(),
        format!("Replicas by time, March\n,,,,\n{}\n\n,,,,\n", CLEAN.replace("time,workload,replicas,cpu", " Time ,WORKLOAD,Replicas,CPU (cores)")).into(),
        "memory (MiB),replicas,cpu,workload,Timestamp\n512,3.0,,web,24.03.2022 17:50:24\n,\"1,500\",1.125,db,2022-03-24T18:49:24+01:00\n1024,2,0.5,web,3/24/2022 5:48:24 PM".into(),
        CLEAN.replace("04,web", "04000,web").replace("64,db", "64000,db").replace("24,web", "24000,web").replace('\n', "\r").into(),
        format!("{CLEAN}{CLEAN}").into(),
        utf16,
        gzip(CLEAN.as_bytes()),
    ];
    for (index, bytes) in saved.iter().enumerate() {
        let imported = import(json!({}), &[("in.csv", bytes)]).unwrap_or_else(|error| panic!("{index}: {error}"));
        assert_eq!(changes(&imported), ["0 web 2 500 1024 0", "60 db 1500 1125 0 0", "120 web 3 500 512 0"], "{index}");
        assert_eq!(imported.trace.start(), 1_648_144_104, "{index}");
    }
}

#[test]
fn what_is_ambiguous_or_wrong_is_refused_at_its_line() {
    let cases = [
        (
            "time,replicas\n01/02/2024,1\n01/03/2024,2",
            "in.csv: line 2: `01/02/2024` may have its day or its month first",
        ),
        (
            "time,replicas\n1,1\n2,1.000",
            "line 3: `replicas`: `1.000` may have a decimal mark or a thousands separator; pass --decimal",
        ),
        ("time,cpu\n1,1\n2,0,5", "line 3: the row has 3 cells, and the header 2"),
        ("time,replicas\n1,1\n2", "line 3: the row has 1 cells"),
        ("time,replicas\n1,1\n,2", "line 3: `time` is empty"),
        ("time,replicas\n1,1\nTotal,2", "line 3: `time`: `Total` is neither"),
        ("time,replicas\n1,2.5", "line 2: `replicas`: `2.5` is not a whole number"),
        ("time,memory\n1,1K", "line 2: `memory`: `1K`"),
        ("time,memory\n1,512m", "thousandths of a byte"),
        ("time,cpu (%)\n1,50", "unknown unit `%`"),
        ("time,replicas,Replicas\n1,1,2", "columns 2 and 3 are both called `replicas`"),
        ("when,replicas\n1,1", "there is no column `time`"),
        ("time,replicas\n", "there is no row of data"),
    ];
    for (text, message) in cases {
        let error = one("csv", text).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn no_row_is_passed_over_in_silence() {
    let notes =
        one("csv", "My cluster\ntime,workload,replicas,owner\n1,Web,1,me\n1,Web,2,me\n2,web,NaN,me\n3,web,4,me")
            .unwrap()
            .notes
            .join("\n");
    for note in [
        "not used: owner",
        "above the header",
        "two values",
        "NaN",
        "no value, and change nothing: 1, the first being line 5",
        "`Web` as `web-2`",
    ] {
        assert!(notes.contains(note), "{note}: {notes}");
    }
}

#[test]
fn without_a_workload_column_each_file_of_an_archive_is_one() {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in [("runs/Run_A.csv", "s,pods\n0,1\n15,2\n"), ("runs/b.csv", "s,pods\n0,7\n30,7\n")] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, name, text.as_bytes()).unwrap();
    }
    let options = json!({ "columns": { "time": "s", "replicas": "pods" } });
    let imported = import(options, &[("runs.tar.gz", &gzip(&archive.into_inner().unwrap()))]).unwrap();
    assert_eq!(changes(&imported), ["0 b 7 0 0 0", "0 run-a 1 0 0 0", "15 run-a 2 0 0 0"]);
    assert_eq!(imported.trace.duration(), 30);
}

#[test]
fn prometheus_joins_pods_to_their_workloads() {
    let series = |labels: Value, samples: &[(i64, &str)]| json!({ "metric": labels, "values": samples });
    let replicas = |name: &str, samples| {
        series(json!({ "__name__": "kube_deployment_spec_replicas", "namespace": "n", "deployment": name }), samples)
    };
    let cpu = |pod: &str, samples| {
        series(json!({ "namespace": "n", "pod": pod, "container": "c", "resource": "cpu" }), samples)
    };
    let reply = |result: Vec<Value>| {
        json!({ "status": "success", "data": { "resultType": "matrix", "result": result } }).to_string()
    };
    let first = reply(vec![
        replicas("web", &[(1000, "2"), (1060, "NaN"), (1120, "3"), (2000, "3")]),
        replicas("web-old", &[(1000, "1"), (1060, "1")]),
    ]);
    let second = reply(vec![
        cpu("web-b-y", &[(1120, "1"), (1180, "1")]),
        cpu("web-a-x", &[(1060, "0.25"), (1120, "0.25"), (1180, "0.25")]),
        cpu("job-z", &[(1000, "9")]),
    ]);
    let imported =
        import(json!({ "format": "prometheus" }), &[("a.json", first.as_bytes()), ("b.json", second.as_bytes())])
            .unwrap();
    assert_eq!(
        changes(&imported),
        ["0 web 2 250 0 0", "0 web-old 1 0 0 0", "120 web 3 1000 0 0", "120 web-old deleted"]
    );
    assert_eq!(
        imported.notes.len(),
        5,
        "the NaN, a pod with no workload, owners guessed by name, the mixed pods, and the share of CPU"
    );
    assert!(
        one("prometheus", r#"{"status":"error","error":"timeout"}"#)
            .unwrap_err()
            .to_string()
            .contains("in.csv: the query failed: timeout")
    );
}

#[test]
fn alibaba_2025_counts_live_instances_and_reports_mixed_sizes() {
    let header = "role,app_name,cpu_request,gpu_request,memory_request,creation_time,deletion_time\n";
    let imported = one(
        "alibaba-gpu-2025",
        &format!("{header}HN,app_0,8,1,2.0,50.0,100.0\nHN,app_0,4,1,2.0,,\nHN,app_0,4,1,2.0,,50.0\nCN,app_0,1,0,1,70,"),
    )
    .unwrap();
    assert_eq!(
        changes(&imported),
        ["0 app-0-hn 2 4000 2048 1000", "70 app-0-cn 1 1000 1024 0", "100 app-0-hn 1 4000 2048 1000"]
    );
    // 830 core-seconds in place of 1,030.
    assert!(imported.notes[0].contains("-19.42% for CPU"), "{:?}", imported.notes);
    let from_a_spreadsheet = one("alibaba-gpu-2025", &format!("{}HN;a;0,5;0;2,0;;1.000", header.replace(',', ";")));
    assert_eq!(changes(&from_a_spreadsheet.unwrap()), ["0 a-hn 1 500 2048 0", "1000 a-hn 0 500 2048 0"]);
    let backwards = one("alibaba-gpu-2025", &format!("{header}HN,a,1,1,1,9,5")).unwrap_err().to_string();
    assert!(backwards.contains("line 2: it ends at 5, before its start at 9"));
}

#[test]
fn alibaba_2023_makes_pods_with_shares_of_gpus() {
    let text = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time,scheduled_time\np,500,64,1,460,0,90,10\nq,500,0,2,1000,20,20,";
    let imported = one("alibaba-gpu-2023", text).unwrap();
    assert_eq!(changes(&imported), ["0 p 1 500 64 460", "20 q 1 500 0 2000", "21 q deleted", "90 p deleted"]);
    let pods: Vec<_> =
        imported.trace.lifecycles().values().map(|lists| (lists[&0][0].start, lists[&0][0].end)).collect();
    assert_eq!(pods, [(10, Some(90)), (20, Some(21))]);
}

#[test]
fn alibaba_microservices_of_both_years_count_instances() {
    let of_2021 = ",msname,msinstanceid,nodeid,instance_cpu_usage,instance_memory_usage,timestamp\n0,a,1,n,0,0,60000\n1,a,1,n,0,0,0\n2,a,2,n,0,0,0\n3,a,2,n,0,0,0";
    let of_2022 = "timestamp,msname,msinstanceid,nodeid,cpu_utilization,memory_utilization\n0,a,1,n,0,0\n0,a,2,n,0,0\n60000,a,1,n,0,0";
    for text in [of_2021, of_2022] {
        assert_eq!(changes(&one("alibaba-ms", text).unwrap()), ["0 a 2 0 0 0", "60 a 1 0 0 0"]);
    }
}

#[test]
fn alibaba_2018_has_services_and_batch_tasks() {
    let containers = "c_1,m_1,0,app_5,started,400,400,1.5\nc_2,m_1,10,app_5,started,400,400,1.5\nc_1,m_1,90,app_5,stopped,400,400,1.5\nc_1,m_1,80,app_5,stopped,400,800,1.5\n";
    let imported = import(
        json!({ "format": "alibaba-2018" }),
        &[("meta.csv", containers.as_bytes()), ("task.csv", b"M1,3,j_1,1,Terminated,20,50,50,101")],
    )
    .unwrap();
    assert_eq!(
        changes(&imported),
        [
            "0 app-5 1 4000 1536 0",
            "10 app-5 2 4000 1536 0",
            "20 j-1-m1 1 500 0 0",
            "50 j-1-m1 deleted",
            "80 app-5 1 4000 1536 0"
        ]
    );
}

#[test]
fn prometheus_follows_a_renamed_container_holds_through_a_last_nan_and_refuses_two_clusters() {
    let replicas = |cluster: &str, samples: &[(i64, &str)]| json!({ "metric": { "cluster": cluster, "deployment": "web" }, "values": samples });
    let cpu = |pod: &str, container: &str, time: i64| json!({ "metric": { "pod": pod, "container": container, "resource": "cpu" }, "values": [[time, "1"]] });
    let read = |result: &[Value]| {
        one("prometheus", &json!({ "data": { "resultType": "matrix", "result": result } }).to_string())
    };
    let other = json!({ "metric": { "deployment": "z" }, "values": [[0, "1"], [9000, "1"]] });
    let imported = read(&[
        replicas("a", &[(0, "2"), (60, "2"), (600, "2"), (9000, "NaN")]),
        other,
        cpu("web-a-x", "old", 0),
        cpu("web-b-y", "new", 600),
    ]);
    assert_eq!(changes(&imported.unwrap()), ["0 web 2 1000 0 0", "0 z 1 0 0 0", "600 web 2 1000 0 0"]);
    let error = read(&[replicas("a", &[(0, "2")]), replicas("b", &[(0, "50")])]).unwrap_err().to_string();
    assert!(error.contains("in.csv: web has both 2 and 50 replicas"), "{error}");
}

#[test]
fn files_of_one_name_stay_apart_and_dates_may_be_digits() {
    let imported =
        import(json!({}), &[("web.csv", b"date,replicas\n20240131,1"), ("web.txt", b"date,replicas\n20240201,9")])
            .unwrap();
    assert_eq!((imported.trace.catalog().workloads().count(), imported.trace.duration()), (2, 86_400));
}

#[test]
fn no_later_alibaba_instance_shows_in_a_prefix() {
    let early = "role,app_name,cpu_request,gpu_request,memory_request,creation_time,deletion_time\nHN,a,4,0,1,,\nHN,a,4,0,1,10,90\n";
    let with_tail = one("alibaba-gpu-2025", &format!("{early}{}CN,b,2,0,1,70,", "HN,a,8,0,1,60,\n".repeat(3))).unwrap();
    let before_the_cut = ["0 a-hn 1 4000 1024 0", "10 a-hn 2 4000 1024 0"];
    assert_eq!(changes(&one("alibaba-gpu-2025", early).unwrap())[..2], before_the_cut);
    assert_eq!(changes(&with_tail)[..3], [before_the_cut[0], before_the_cut[1], "60 a-hn 5 4000 1024 0"]);
}

#[test]
fn a_column_can_be_left_out_and_zero_can_be_a_missing_sample() {
    let options = json!({ "columns": { "replicas": "pods" }, "ignore": ["cpu"], "zero_is_missing": true });
    let imported = import(options, &[("web.csv", b"time,pods,cpu\n0,2,0.31\n60,0,0\n120,3,0.4\n180,0,0")]).unwrap();
    assert_eq!(
        (changes(&imported), imported.trace.duration()),
        (vec!["0 web 2 0 0 0".into(), "120 web 3 0 0 0".into()], 120)
    );
    assert!(
        import(json!({ "ignore": ["cpus"] }), &[("a.csv", b"time,replicas,cpu\n0,1,2")])
            .unwrap_err()
            .to_string()
            .contains("did you mean `cpu`")
    );
}

const HPA_HEADER: &str = "NAME   REFERENCE   TARGETS   MINPODS   MAXPODS   REPLICAS   AGE";

/// A sample at each of `dates`, in which `web` has one more replica each time.
fn hpa_log(dates: &[&str]) -> String {
    let sample = |(date, replicas)| {
        format!("{date}\n{HPA_HEADER}\nweb-hpa Deployment/web cpu: 9%/80%, 1/2 1 30 {replicas} 5m\n")
    };
    dates.iter().zip(1..).map(sample).collect()
}

#[test]
fn an_hpa_log_s_dates_may_be_english_korean_or_plain() {
    let spellings = [
        ["[#1 Time] Tue Nov 28 11:03:09 PM KST 2023", "[#2 Time] Tue Nov 28 11:03:19 PM KST 2023"],
        ["[#1 Time] 2023. 11. 28. (화) 23:03:09 KST", "[#2 Time] 2023. 11. 28. (화) 23:03:19 KST"],
        ["Tue Nov 28 14:03:09 UTC 2023", "Tue 28 Nov 2023 03:03:19 PM CET"],
        ["[2023-11-28T14:03:09Z]", "1701180199"],
    ];
    for (dates, ending) in spellings.into_iter().zip(["\n", "\r\n", "\r", "\n\n"]) {
        let imported = one("hpa-log", &hpa_log(&dates).replace('\n', ending)).unwrap();
        assert_eq!(
            changes(&imported),
            ["0 web 1 0 0 0", "0 web-deployment-hpa 1 0 0 0", "10 web 2 0 0 0"],
            "{dates:?}"
        );
        assert_eq!(imported.trace.start(), 1_701_180_189, "{dates:?}");
    }
}

#[test]
fn an_hpa_with_no_status_waits_and_one_that_is_gone_at_once_is_left_out() {
    let log = format!(
        "1700000000\n{HPA_HEADER}\na Deployment/a <unknown>/80% 1 9 0 1s\ngone Deployment/gone 1%/80% 1 9 4 1s\n\
         1700000010\n{HPA_HEADER}\na Deployment/a 1%/80% 1 9 2 11s\n\
         1700000020\nThe connection to the server was refused\n\
         1700000030\n{HPA_HEADER}\na Deployment/a <unknown>/80% 1 9 0 31s\n"
    );
    let imported = one("hpa-log", &log).unwrap();
    assert_eq!(
        (changes(&imported), imported.trace.duration()),
        (vec!["10 a 2 0 0 0".into(), "10 a-deployment-hpa 1 0 0 0".into()], 30)
    );
    for words in ["no status yet, and are skipped: 2", "after the first sample, and are left out: 1", "line 9"] {
        assert!(imported.notes.iter().any(|note| note.contains(words)), "{:?}", imported.notes);
    }
}

#[test]
fn a_broken_hpa_log_names_its_line() {
    let fails = |text: &str| one("hpa-log", text).unwrap_err().to_string();
    assert!(fails(&hpa_log(&["1700000000", "01/02/2024 10:00"])).contains("line 5: the table needs a date"));
    assert!(fails(&hpa_log(&["1700000000"]).replace(" 5m", "")).contains("line 3: the row lacks whole numbers"));
    assert!(fails("time,replicas").contains("there is no table"));
}

#[test]
fn a_zip_gives_a_recording_for_each_log_and_after_each_long_gap() {
    let (folder, log) =
        (tempfile::tempdir().unwrap(), hpa_log(&["1700000000", "1700000300", "1700000601", "1700000611"]));
    let mut archive = zip::ZipWriter::new(std::fs::File::create(folder.path().join("logs.zip")).unwrap());
    let members = [("monday/hpa.log", &*log), ("monday/output.log", &*log), ("__MACOSX/monday/._hpa.log", "\0\u{5}")];
    for (name, text) in members {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap();
    let import: Import = serde_json::from_value(json!({ "format": "hpa-log", "files": [folder.path()] })).unwrap();
    let found = import.read_recordings().unwrap().traces;
    assert!(
        found.iter().map(|(name, trace)| (name.as_str(), trace.duration())).eq([("monday", 300), ("monday-2", 10)])
    );
    assert!(import.read().unwrap_err().to_string().contains("2 recordings"));
}

#[test]
fn any_format_gives_a_recording_for_each_file_or_folder() {
    let folder = tempfile::tempdir().unwrap();
    for (file, service) in [("x/1.csv", "a"), ("x/2.csv", "b"), ("y/1.csv", "a")] {
        std::fs::create_dir_all(folder.path().join(file).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(file), format!("timestamp,msname,msinstanceid\n0,{service},i\n")).unwrap();
    }
    let read = |each: &str, min_workloads: usize| {
        let options =
            json!({ "format": "alibaba-ms", "files": [folder.path()], "each": each, "min_workloads": min_workloads });
        let found = serde_json::from_value::<Import>(options).unwrap().read_recordings();
        found.map(|found| found.traces.into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(" "))
    };
    assert_eq!([read("file", 0), read("folder", 0), read("folder", 2)].map(Result::unwrap), ["1 2 1-2", "x y", "x"]);
    assert!(read("run", 0).is_err() && read("folder", 3).is_err());
}

#[test]
fn requests_are_assumed_only_where_there_are_none() {
    let options = json!({ "assume": { "cpu": "500m", "memory": "1Gi" } });
    let imported = import(options, &[("in.csv", b"time,workload,replicas,cpu\n0,a,1,\n0,b,1,2\n9,a,2,")]).unwrap();
    assert_eq!(changes(&imported), ["0 a 1 500 1024 0", "0 b 1 2000 0 0", "9 a 2 500 1024 0"]);
}
