//! Downloads from a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use crate::support::Sandbox;

/// Serves the files of `folder`, and gives the address.
fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let request: Vec<String> =
                BufReader::new(&connection).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let file = std::fs::read(folder.join(&request[0].split(' ').nth(1).unwrap()[1..]));
            let (status, body) = file.map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
            let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            _ = connection.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    address
}

#[test]
fn the_list_shows_each_set_s_terms() {
    let listed = Sandbox::new().ok("data list").stdout;
    assert!(
        ["dsb", "alibaba", "flink", "Terms: MIT", "Terms: For research or study", "Terms: Apache-2.0", "not here"]
            .iter()
            .all(|text| listed.contains(text))
    );
}

#[test]
fn a_wrong_or_missing_download_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    sandbox.write("mirror/simkube/dsb-scaling.sktrace", "tampered");
    let mirror = serve(sandbox.path("mirror"));
    sandbox.fails(
        &format!("data fetch dsb --mirror {mirror}"),
        2,
        &["terms of dsb: MIT", "dsb-scaling.sktrace: ", "SHA-256"],
    );
    sandbox.fails(
        &format!("data fetch flink --mirror {mirror}"),
        2,
        &["or_q1_HPA_50.csv: ", "404", "or_q11_HPA_90.csv: ", "9 files"],
    );
    sandbox.fails(&format!("data fetch alibab --mirror {mirror}"), 2, &["did you mean `alibaba`"]);
    assert!(!sandbox.path("no-data").exists());
    sandbox.write("no-data/simkube/dsb-scaling.sktrace", "mine");
    sandbox.fails(&format!("data fetch dsb --mirror {mirror}"), 2, &["will not replace it"]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs recorded data"]
fn one_file_that_fails_does_not_stop_the_others() {
    let (source, sandbox) = (Sandbox::with_data(), Sandbox::new());
    sandbox.write("no-data/simkube/dsb-scaling.sktrace", "mine");
    let fetch = format!("data fetch dsb flink --mirror {}", serve(source.path("data")));
    sandbox.fails(&fetch, 2, &["dsb-scaling.sktrace", "1 file could not be fetched"]);
    assert_eq!([sandbox.files("no-data/dsb-social").len(), sandbox.files("no-data/flink-hpa").len()], [9, 9]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs recorded data"]
fn every_set_downloads_once_and_has_its_hash() {
    let (source, sandbox) = (Sandbox::with_data(), Sandbox::new());
    let fetched =
        sandbox.json(&format!("data fetch dsb boutique alibaba flink --mirror {}", serve(source.path("data"))));
    assert!(
        fetched["sets"]
            .as_array()
            .unwrap()
            .iter()
            .map(|set| &set["present"])
            .eq([true; 4].map(serde_json::Value::from).iter())
    );
    assert_eq!(sandbox.read("no-data/flink-hpa/or_q3_HPA_90.csv"), source.read("data/flink-hpa/or_q3_HPA_90.csv"));
    sandbox.ok(&format!("data fetch dsb boutique alibaba flink --mirror {}", serve(sandbox.path("nothing"))));
}
