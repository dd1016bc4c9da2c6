use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::pki_types::CertificateDer;
use serde_json::{Value, json};

use crate::advise::with_usage;
use crate::cluster::Cluster;
use crate::support::{Background, Sandbox, wait_until};

struct Server {
    process: Background,
    address: String,
    certificate: CertificateDer<'static>,
}

fn new_certificate(sandbox: &Sandbox) -> CertificateDer<'static> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    sandbox.write("tls.crt", made.cert.pem());
    sandbox.write("tls.key", made.signing_key.serialize_pem());
    made.cert.der().clone()
}

const COMMAND: &str =
    "webhook --profiles profiles.json --cert tls.crt --key tls.key --listen 127.0.0.1:0 --time-limit 2s";

impl Server {
    fn start(sandbox: &Sandbox) -> Self {
        let certificate = new_certificate(sandbox);
        let mut process = Background::start(sandbox.command(COMMAND).stderr(Stdio::piped()));
        let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = lines.find_map(|line| Some(line.split_once("https://")?.1.to_owned())).unwrap();
        Self { process, address, certificate }
    }

    fn connect(&self) -> impl Read + Write + use<> {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(self.certificate.clone()).unwrap();
        let config = rustls::ClientConfig::builder_with_provider(skx_live::crypto_provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let connection = rustls::ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap()).unwrap();
        rustls::StreamOwned::new(connection, TcpStream::connect(&self.address).unwrap())
    }

    /// Sends the bytes, and gives all that comes back until the server hangs up.
    fn send(&self, request: &str) -> String {
        let (mut stream, mut reply) = (self.connect(), String::new());
        _ = stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut reply));
        reply
    }

    fn ask(&self, route: &str, length: usize, body: &str) -> (u16, String) {
        let reply = self.send(&format!(
            "{route} HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        ));
        reply
            .split_once("\r\n\r\n")
            .map_or((0, String::new()), |(head, body)| (head[9..12].parse().unwrap(), body.to_owned()))
    }

    fn status(&self, route: &str) -> u16 {
        self.ask(route, 0, "").0
    }

    fn advised_cpu(&self) -> Option<String> {
        let body = json!({ "request": { "uid": "1", "operation": "CREATE", "object": pod("p", "pause", &json!({})) } })
            .to_string();
        let answer: Value = serde_json::from_str(&self.ask("POST /mutate?timeout=5s", body.len(), &body).1).unwrap();
        assert_eq!(answer["response"]["allowed"], true);
        let patch: Value =
            serde_json::from_slice(&STANDARD.decode(answer["response"]["patch"].as_str()?).unwrap()).unwrap();
        patch[0]["value"]["requests"]["cpu"].as_str().map(str::to_owned)
    }
}

fn pod(name: &str, image: &str, resources: &Value) -> Value {
    let containers = json!([{ "name": "main", "image": image, "resources": resources }]);
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name, "namespace": "shop" }, "spec": { "containers": containers } })
}

#[test]
fn it_is_ready_once_it_has_profiles_and_follows_their_file_and_its_certificate() {
    let sandbox = with_usage();
    let mut server = Server::start(&sandbox);
    assert_eq!((server.status("GET /healthz"), server.status("GET /readyz"), server.advised_cpu()), (200, 503, None));
    sandbox.ok("advise usage.csv --out profiles.json");
    wait_until(|| server.status("GET /readyz") == 200);
    assert_eq!(server.advised_cpu().unwrap(), "142m");

    // The profiles are looked at first, so the new certificate shows that the broken file has been seen.
    sandbox.write("profiles.json", "{ \"profiles\": [");
    for _ in 0..2 {
        server.certificate = new_certificate(&sandbox);
        wait_until(|| server.status("GET /readyz") == 200);
    }
    assert_eq!(server.advised_cpu().unwrap(), "142m");
    sandbox.fails(COMMAND, 2, &["profiles.json: EOF"]);
    sandbox.write(
        "profiles.json",
        r#"{ "profiles": [{ "image": "pause", "cpu": 2, "memory": 1e9, "confident": true }] }"#,
    );
    wait_until(|| server.advised_cpu().unwrap() == "2");
}

#[test]
fn large_slow_and_wrong_requests_are_turned_away_and_hold_up_no_other() {
    let server = Server::start(&Sandbox::new());
    let mut silent = TcpStream::connect(&server.address).unwrap();
    assert_eq!(
        [server.ask("POST /mutate", 5 << 20, "").0, server.ask("POST /mutate", 2, "{}").0, server.status("GET /other")],
        [413, 400, 404]
    );
    assert_eq!(server.ask("POST /mutate", 100, "{").0, 408);
    assert!(!server.send("POST /mutate HTTP/1.1\r\nHost").contains("200"));
    assert_eq!((silent.read(&mut [0]).unwrap(), server.status("GET /healthz")), (0, 200));
}

#[test]
#[cfg(unix)]
fn a_request_that_is_in_flight_at_sigterm_is_answered() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox);
    let (mut stream, body) = (server.connect(), json!({ "request": { "uid": "1" } }).to_string());
    write!(
        stream,
        "POST /mutate HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n",
        body.len()
    )
    .unwrap();
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    sandbox.program("sh").args(["-c", &format!("kill -TERM {}", server.process.0.id())]).status().unwrap();
    wait_until(|| TcpStream::connect(&server.address).is_err());
    let mut reply = String::new();
    _ = stream.write_all(body.as_bytes()).and_then(|()| stream.read_to_string(&mut reply));
    assert!(reply.starts_with("HTTP/1.1 200") && server.process.0.wait().unwrap().success(), "{reply}");
}

#[test]
#[ignore = "needs a Kubernetes control plane"]
fn the_api_server_creates_pods_with_advised_requests_and_also_when_the_webhook_is_down() {
    let (sandbox, cluster) = (with_usage(), Cluster::start());
    sandbox.ok("advise usage.csv --out profiles.json");
    let server = Server::start(&sandbox);
    cluster.add_namespace("shop");
    // The manual's own registration, pointed at this server.
    let page = include_str!("../../../docs/advice.md");
    let mut registration: Value =
        serde_json::from_str(page.split("```json").nth(1).unwrap().split("```").next().unwrap()).unwrap();
    registration["webhooks"][0]["clientConfig"] = json!({ "url": format!("https://{}/mutate", server.address), "caBundle": STANDARD.encode(sandbox.read("tls.crt")) });
    cluster.apply(&[registration]).unwrap();

    let (large, mut count) = (json!({ "cpu": "1", "memory": "1Gi" }), 0);
    let mut create = |image: &str, resources: Value| {
        count += 1;
        cluster.create(&[pod(&format!("p{count}"), image, &resources)]).unwrap();
        cluster.get(&format!("pod p{count} --namespace shop"))["spec"]["containers"][0]["resources"]["requests"].clone()
    };
    let advised = json!({ "cpu": "142m", "memory": "84Mi" });
    wait_until(|| create("pause", json!({})) == advised);
    assert_eq!(
        create("pause", json!({ "limits": { "cpu": "100m", "memory": "1Gi" } })),
        json!({ "cpu": "100m", "memory": "84Mi" })
    );
    assert_eq!(create("other", json!({ "requests": large })), large);
    drop(server);
    assert_eq!(create("pause", json!({ "requests": large })), large);

    // The API server refuses to resize these two, and the commands below must all succeed.
    let [mut mirror, mut windows] = ["static", "windows"].map(|name| pod(name, "pause", &json!({ "requests": large })));
    mirror["metadata"]["annotations"] = json!({ "kubernetes.io/config.mirror": "hash" });
    (mirror["spec"]["nodeName"], windows["spec"]["os"]) = (json!("node"), json!({ "name": "windows" }));
    cluster.create(&[mirror, windows]).unwrap();
    sandbox.write("pods.json", cluster.get("pods --namespace shop").to_string());
    let patches = sandbox.ok("advise usage.csv --patches --pods pods.json").stdout;
    assert!(patches.contains("a static pod cannot") && patches.contains("a Windows pod cannot"), "{patches}");
    crate::support::Output::of(
        sandbox
            .program("sh")
            .args(["-ec", &patches])
            .env("KUBECONFIG", cluster.kubeconfig())
            .env("HOME", sandbox.path("")),
    )
    .succeeded();
    assert_eq!(
        cluster.get(&format!("pod p{count} --namespace shop"))["spec"]["containers"][0]["resources"]["requests"],
        advised
    );
}
