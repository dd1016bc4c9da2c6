//! A real etcd and kube-apiserver on loopback, from the programs on `PATH`.

use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Cluster {
    folder: TempDir,
    /// In the order of their start.
    programs: Vec<Child>,
    port: u16,
    token: String,
    api_server: String,
}

impl Cluster {
    pub fn start() -> Self {
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, client, peer] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let mut cluster = Self {
            folder: tempfile::tempdir().unwrap(),
            programs: Vec::new(),
            port,
            token: String::new(),
            api_server: String::new(),
        };
        cluster.token = String::from_utf8(cluster.command("openssl rand -hex 16").output().unwrap().stdout)
            .unwrap()
            .trim()
            .to_owned();
        assert!(cluster.command("openssl genrsa -out key.pem 2048").output().unwrap().status.success());
        std::fs::write(
            cluster.folder.path().join("tokens.csv"),
            format!("{},admin,admin,system:masters\n", cluster.token),
        )
        .unwrap();
        let [client, peer] = [client, peer].map(|port| format!("http://127.0.0.1:{port}"));
        cluster.spawn(&format!(
            "etcd --data-dir etcd --listen-client-urls {client} --advertise-client-urls {client} --listen-peer-urls {peer} \
             --initial-advertise-peer-urls {peer} --initial-cluster default={peer} --unsafe-no-fsync"
        ));
        cluster.api_server = format!(
            "kube-apiserver --etcd-servers {client} --secure-port {port} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
             --external-hostname 127.0.0.1 --endpoint-reconciler-type none --cert-dir certificates --token-auth-file tokens.csv \
             --service-account-key-file key.pem --service-account-signing-key-file key.pem --service-account-issuer https://127.0.0.1 \
             --service-cluster-ip-range 10.96.0.0/24 --disable-admission-plugins TaintNodesByCondition"
        );
        cluster.start_api_server();
        cluster
    }

    fn start_api_server(&mut self) {
        self.spawn(&self.api_server.clone());
        // It is the second to start, and so the last but one to be stopped.
        self.programs[1..].rotate_right(1);
        let deadline = Instant::now() + Duration::from_secs(120);
        while !self.kubectl("get --raw /readyz", &[]).status.success() {
            assert!(
                Instant::now() < deadline,
                "{}",
                std::fs::read_to_string(self.folder.path().join("kube-apiserver.log")).unwrap()
            );
            std::thread::sleep(Duration::from_millis(300));
        }
    }

    #[cfg(feature = "kubernetes")]
    pub fn stop_api_server(&mut self) {
        let mut server = self.programs.remove(1);
        server.kill().and_then(|()| server.wait()).unwrap();
    }

    #[cfg(feature = "kubernetes")]
    pub fn restart_api_server(&mut self) {
        self.stop_api_server();
        self.start_api_server();
    }

    /// Does for a pod in `shop` what a kubelet would.
    #[cfg(feature = "kubernetes")]
    pub fn set_pod_status(&self, pod: &str, status: &Value) {
        let output = self.kubectl(
            &format!("patch pod {pod} --namespace shop --subresource status --patch {}", json!({ "status": status })),
            &[],
        );
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Writes a file into the folder that the programs run in, and gives its path.
    pub fn write(&self, name: &str, contents: &Value) -> PathBuf {
        std::fs::write(self.folder.path().join(name), contents.to_string()).unwrap();
        self.folder.path().join(name)
    }

    /// A kubeconfig with the contexts `local` and `twin`, both for this cluster.
    pub fn kubeconfig(&self) -> PathBuf {
        let cluster = json!({ "server": format!("https://127.0.0.1:{}", self.port), "insecure-skip-tls-verify": true });
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "local",
            "clusters": [{ "name": "local", "cluster": cluster }],
            "users": [{ "name": "admin", "user": { "token": self.token } }],
            "contexts": (["local", "twin"].map(|name| json!({ "name": name, "context": { "cluster": "local", "user": "admin" } }))),
        });
        self.write("kubeconfig", &config)
    }

    /// What `kubectl get -o json` prints.
    pub fn get(&self, what: &str) -> Value {
        let output = self.kubectl(&format!("get {what} -o json"), &[]);
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }

    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.folder);
        command
    }

    pub fn spawn(&mut self, line: &str) {
        let program = line.split(' ').next().unwrap();
        let log = std::fs::File::create(self.folder.path().join(format!("{program}.log"))).unwrap();
        self.programs.push(self.command(line).stderr(log).spawn().unwrap_or_else(|error| panic!("{program}: {error}")));
    }

    fn kubectl(&self, line: &str, objects: &[Value]) -> Output {
        let Self { port, token, .. } = self;
        let line = format!(
            "kubectl --kubeconfig /dev/null --cache-dir cache --server https://127.0.0.1:{port} --token {token} --insecure-skip-tls-verify {line}"
        );
        let mut input = tempfile::NamedTempFile::new().unwrap();
        input
            .write_all(json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string().as_bytes())
            .unwrap();
        self.command(&line).stdin(Stdio::from(input.reopen().unwrap())).output().unwrap()
    }

    fn change(&self, line: &str, objects: &[Value]) -> Result<(), String> {
        let output =
            (!objects.is_empty()).then(|| self.kubectl(line, objects)).filter(|output| !output.status.success());
        output.map_or(Ok(()), |output| Err(String::from_utf8_lossy(&output.stderr).into_owned()))
    }

    /// Applies objects in order, as SimKube's driver does.
    pub fn apply(&self, objects: &[Value]) -> Result<(), String> {
        self.change("apply --server-side --field-manager simkube --filename -", objects)
    }

    /// Unlike [`Cluster::apply`], it also sets a Node's status.
    pub fn create(&self, objects: &[Value]) -> Result<(), String> {
        self.change("create --validate=false --filename -", objects)
    }

    pub fn delete(&self, objects: &[Value]) -> Result<(), String> {
        self.change("delete --wait=false --force --grace-period 0 --filename -", objects)
    }

    /// Makes a namespace with the account that the controller manager would give it.
    pub fn add_namespace(&self, name: &str) {
        let namespace = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
        let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "default", "namespace": name } });
        self.apply(&[namespace, account]).unwrap();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        while let Some(mut program) = self.programs.pop() {
            _ = program.kill();
            _ = program.wait();
        }
    }
}
