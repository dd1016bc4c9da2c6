use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

/// An empty folder in which commands run, with no data sets.
pub struct Sandbox {
    folder: TempDir,
    data: PathBuf,
}

pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self
    }
}

/// A process that is killed when the test ends.
pub struct Background(pub Child);

impl Background {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[derive(Debug, Deserialize)]
pub struct Event {
    pub ts: i64,
    pub applied_objs: Vec<Value>,
    pub deleted_objs: Vec<Value>,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { data: folder.path().join("no-data"), folder }
    }

    /// With the recorded data sets, which are also linked as `data`.
    #[cfg(unix)]
    pub fn with_data() -> Self {
        let data =
            Path::new(&std::env::var_os("SKX_DATA_DIR").expect("SKX_DATA_DIR is not set")).canonicalize().unwrap();
        let sandbox = Self { data, ..Self::new() };
        std::os::unix::fs::symlink(&sandbox.data, sandbox.path("data")).unwrap();
        sandbox
    }

    /// With a simulated recording as `in/trace-000.sktrace`.
    pub fn with_input() -> Self {
        let sandbox = Self::new();
        sandbox.ok("dsb social-network --out in");
        sandbox
    }

    /// With the files of one folder of `cases`.
    pub fn with_cases(self, folder: &str) -> Self {
        let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/cli/tests/cases").join(folder);
        for entry in cases.read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(entry.path(), self.folder.path().join(entry.file_name())).unwrap();
        }
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A program that will run in the folder.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("SKX_DATA_DIR", &self.data).env_remove("RUST_BACKTRACE");
        command
    }

    /// skx with the words of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_skx"));
        command.args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }

    /// With the example plugin library as `example.so`.
    pub fn with_library(self) -> Self {
        let name = format!("{}skx_example{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
        std::fs::copy(std::env::current_exe().unwrap().with_file_name(name), self.path("example.so")).unwrap();
        self
    }

    /// How many trials the run in `folder` has stored.
    pub fn stored(&self, folder: &str) -> usize {
        let entries = self.path(folder).join("store").read_dir().into_iter().flatten().flatten();
        entries.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "json")).count()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Output {
        let output = self.run(line);
        assert_eq!(output.status, 0, "skx {line}\n{}{}", output.stdout, output.stderr);
        output
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json")).stdout).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, messages: &[&str]) {
        let output = self.run(line);
        assert!(
            output.status == status && messages.iter().all(|message| output.stderr.contains(message)),
            "skx {line}: {}\n{}",
            output.status,
            output.stderr
        );
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a JSON trace that applies the objects at their times.
    pub fn write_trace(&self, name: &str, moments: &[(i64, Vec<Value>)]) {
        let events: Vec<_> = moments
            .iter()
            .map(|(ts, objects)| json!({ "ts": ts, "applied_objs": objects, "deleted_objs": [] }))
            .collect();
        let config = json!({ "trackedObjects": { "apps/v1.Deployment": {} } });
        self.write(
            name,
            json!({ "version": 2, "config": config, "events": events, "index": {}, "pod_lifecycles": {} }).to_string(),
        );
    }

    /// Writes a trace in SimKube's own layout, in which the objects are applied just as they are given.
    pub fn write_raw_trace(&self, name: &str, tracked: &Value, moments: &[(i64, Vec<Value>)]) {
        let events: Vec<_> = moments
            .iter()
            .map(|(ts, objects)| json!({ "ts": ts, "applied_objs": objects, "deleted_objs": [] }))
            .collect();
        let config = json!({ "trackedObjects": tracked });
        let file = json!({ "version": 2, "config": config, "events": events, "index": {}, "pod_lifecycles": {} });
        self.write(name, rmp_serde::to_vec(&file).unwrap());
    }

    /// The files of a folder, in the order of their names.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        let mut files: Vec<_> = self.path(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    pub fn contents(&self, folder: &str) -> Vec<Vec<u8>> {
        self.files(folder).iter().map(|file| std::fs::read(file).unwrap()).collect()
    }

    /// The rows that `skx export` makes of these arguments.
    pub fn export(&self, arguments: &str) -> Vec<BTreeMap<String, String>> {
        self.ok(&format!("export {arguments} --out exported.csv"));
        self.csv("exported.csv")
    }

    pub fn csv(&self, name: &str) -> Vec<BTreeMap<String, String>> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }
}

/// The events of a written trace, decoded without skx.
pub fn events(file: &Path) -> Vec<Event> {
    #[derive(Deserialize)]
    struct File {
        events: Vec<Event>,
    }

    rmp_serde::from_slice::<File>(&std::fs::read(file).unwrap()).unwrap().events
}

pub fn duration(events: &[Event]) -> i64 {
    events[events.len() - 1].ts - events[0].ts
}

/// Runs a script of this folder with the reference implementation, which PYTHONPATH must reach, in the sandbox.
pub fn run_python(sandbox: &Sandbox, script: &str) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/cli/tests").join(script);
    Output::of(sandbox.program("python3").arg(script).arg(env!("CARGO_BIN_EXE_skx"))).succeeded();
}
