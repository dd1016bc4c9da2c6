//! Follows each thread through a trace of the kernel's scheduler, and charges its time to its cgroup.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use skx_core::{Error, Notes, Result};

use super::cgroup_tree::pod_in;
use super::counters::{Counter, Counters, Subject};
use super::report::{CpuReport, ThreadState, ThreadTimeline};
use super::sched_events::{Event, Task, clock_offset, parse};
use crate::input::each_file;

pub(super) const PERF_DATA: &[u8] = b"PERFILE2";
const UNKNOWN: &str = "unknown";
/// A later time is in Unix seconds, since no machine has been up for 30 years.
const LONGEST_UPTIME: f64 = 1e9;
/// An idle CPU takes a thread that may run within this many seconds.
const LONGEST_WAKE_UP: f64 = 0.005;

#[derive(Default)]
struct Thread {
    name: String,
    cgroup: Option<String>,
    /// Whether it runs or waits, and since when. `None` while it sleeps.
    state: Option<(ThreadState, f64)>,
    /// From when on its present wait is throttling.
    throttled_at: Option<f64>,
    /// The last time at which it was known to run.
    seen_running: f64,
    /// When it left its CPU, if it may have had it since the trace began.
    first_run_ended: Option<f64>,
    spans: Vec<(ThreadState, f64, f64)>,
    /// By cgroup: its seconds in each state, and then the CPU time that the kernel reported.
    seconds: BTreeMap<Option<String>, [f64; 4]>,
}

impl Thread {
    fn charge(&mut self, column: usize, seconds: f64) {
        match self.seconds.get_mut(&self.cgroup) {
            Some(known) => known[column] += seconds,
            None => self.seconds.entry(self.cgroup.clone()).or_default()[column] = seconds,
        }
    }

    fn turn(&mut self, time: f64, next: Option<ThreadState>) {
        let throttled_at = self.throttled_at.take().unwrap_or(time);
        let Some((state, since)) = std::mem::replace(&mut self.state, next.map(|state| (state, time))) else { return };
        let split = throttled_at.min(time).max(since);
        for (state, from, to) in [(state, since, split), (ThreadState::Throttled, split, time)] {
            if from < to {
                self.spans.push((state, from, to));
                self.charge(state as usize, to - from);
            }
        }
    }

    fn is(&self, state: ThreadState) -> bool {
        self.state.is_some_and(|(own, _)| own == state)
    }

    /// In a trace that has every switch, it did at the edges what it did next to them.
    fn extend_to(&mut self, start: f64, end: f64) {
        self.turn(end, None);
        if let Some(time) = self.first_run_ended {
            self.state = Some((ThreadState::Ran, start));
            self.turn(time, None);
        }
    }

    /// The trace does not show when its run or its wait ended, so only what was seen of a run counts.
    fn lose_sight(&mut self) {
        if self.is(ThreadState::Ran) {
            self.turn(self.seen_running, None);
        }
        (self.state, self.throttled_at) = (None, None);
    }
}

#[derive(Default)]
struct Scheduler {
    threads: HashMap<u32, Thread>,
    /// Those whose id another thread has since been given.
    ended: Vec<(u32, Thread)>,
    /// The CPU of each thread that waits and is not known to be throttled, and since when it has waited for that one.
    queued: HashMap<u32, (u32, f64)>,
    /// The thread that each CPU was last given to.
    running: HashMap<u32, u32>,
    /// Whether some switches are not in the trace, as when it is of some processes only.
    has_gaps: bool,
    span: Option<(f64, f64)>,
}

impl Scheduler {
    fn thread(&mut self, (name, id): Task<'_>) -> &mut Thread {
        let thread = self.threads.entry(id).or_default();
        name.clone_into(&mut thread.name);
        thread
    }

    fn take(&mut self, time: f64, event: Event<'_>) {
        self.span = Some(self.span.map_or((time, time), |(start, end)| (start.min(time), end.max(time))));
        match event {
            Event::Switch { cpu, from, is_runnable, to } => self.switch(time, cpu, from, is_runnable, to),
            Event::Woken(task, cpu) if self.thread(task).state.is_none() => {
                self.thread(task).turn(time, Some(ThreadState::Waited));
                self.queued.insert(task.1, (cpu, time));
            }
            Event::Woken(..) => {}
            Event::Migrated((_, id), cpu) => _ = self.queued.entry(id).and_modify(|own| *own = (cpu, time)),
            // A trace of some processes does not have the switches from others to them.
            Event::Ran(task, seconds) => {
                self.queued.remove(&task.1);
                let thread = self.thread(task);
                if !thread.is(ThreadState::Ran) {
                    let earliest = thread.state.map_or(thread.seen_running, |(_, since)| since);
                    thread.turn((time - seconds).max(earliest), Some(ThreadState::Ran));
                }
                thread.seen_running = time;
                thread.charge(3, seconds);
                self.span = self.span.map(|(start, end)| (start.min(time - seconds), end));
            }
            Event::Forked { parent, child } => {
                let cgroup = self.threads.get(&parent).and_then(|own| own.cgroup.clone());
                if let Some(mut earlier) = self.threads.insert(child, Thread { cgroup, ..Thread::default() }) {
                    earlier.lose_sight();
                    self.ended.push((child, earlier));
                }
            }
            Event::Attached(id, path) => {
                let thread = self.threads.entry(id).or_default();
                let throttled_at = thread.throttled_at;
                thread.turn(time, thread.state.map(|(state, _)| state));
                (thread.cgroup, thread.throttled_at) = (Some(path.to_owned()), throttled_at);
            }
        }
    }

    fn switch(&mut self, time: f64, cpu: u32, from: Task<'_>, is_runnable: bool, to: Task<'_>) {
        let before = self.running.insert(cpu, to.1);
        self.has_gaps |= before.is_some_and(|id| id != from.1);
        if from.1 != 0 {
            let thread = self.thread(from);
            if before.is_none() && thread.state.is_none() && thread.spans.is_empty() {
                thread.first_run_ended = Some(time);
            }
            if !thread.is(ThreadState::Ran) {
                thread.lose_sight();
            }
            thread.turn(time, is_runnable.then_some(ThreadState::Waited));
            thread.seen_running = time;
            self.queued.remove(&from.1);
            self.queued.extend(is_runnable.then_some((from.1, (cpu, time))));
        }
        if to.1 != 0 {
            // An idle CPU that leaves it in its queue for long shows that it was woken while its cgroup was throttled.
            let is_passed_over =
                |&(own, since): &(u32, f64)| from.1 == 0 && own == cpu && time - since > LONGEST_WAKE_UP;
            let passed_over = self.queued.remove(&to.1).filter(is_passed_over);
            let thread = self.thread(to);
            if thread.is(ThreadState::Ran) {
                thread.lose_sight();
            }
            thread.throttled_at = thread.throttled_at.or(passed_over.map(|(_, since)| since));
            thread.turn(time, Some(ThreadState::Ran));
            thread.seen_running = time;
            return;
        }
        // The kernel has no event for throttling. But a CPU goes idle only if the threads that wait for it may not run.
        for (id, _) in self.queued.extract_if(|_, (own, _)| *own == cpu) {
            self.threads.entry(id).or_default().throttled_at = Some(time);
        }
    }

    /// Any thread may have done anything in the events that were lost.
    fn lose_events(&mut self) {
        self.has_gaps = true;
        self.queued.clear();
        self.threads.values_mut().for_each(Thread::lose_sight);
    }

    /// Notes the threads that are in each cgroup below `folder` now.
    fn read_members(&mut self, folder: &Path, path: &str) {
        for id in
            std::fs::read_to_string(folder.join("cgroup.threads")).unwrap_or_default().lines().flat_map(str::parse)
        {
            self.threads.entry(id).or_default().cgroup = Some(if path.is_empty() { "/" } else { path }.to_owned());
        }
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.read_members(&entry.path(), &format!("{path}/{}", entry.file_name().to_string_lossy()));
            }
        }
    }
}

fn subject(cgroup: &str, thread: Option<String>) -> Subject {
    let is_whole_pod = thread.is_none() && cgroup.rsplit('/').next().and_then(pod_in).is_some();
    Subject { cgroup: cgroup.to_owned(), thread, pod: pod_in(cgroup), is_whole_pod }
}

/// `tree` is a cgroup v2 folder, which says where the threads are that were there before the trace began.
pub(super) fn read(file: &Path, tree: Option<&Path>) -> Result<CpuReport> {
    let (mut scheduler, mut offset, mut notes) = (Scheduler::default(), None, Notes::default());
    if let Some(tree) = tree {
        // Events name a cgroup from the hierarchy's root. A copy of Kubernetes' part is taken to be just below it.
        let whole = tree.canonicalize().unwrap_or(tree.to_owned());
        let inside = ["/sys/fs/cgroup/unified", "/sys/fs/cgroup"].iter().find_map(|root| whole.strip_prefix(root).ok());
        let copy = whole.file_name().filter(|name| name.to_string_lossy().starts_with("kubepods")).map(Path::new);
        let path = inside.or(copy).into_iter().flatten().map(|part| format!("/{}", part.to_string_lossy()));
        scheduler.read_members(tree, &path.collect::<String>());
    }
    each_file(&[file.to_owned()], |_, mut input| {
        if input.peek().is_ok_and(|head| head.starts_with(PERF_DATA)) {
            return Err("this is perf's own file; give what `perf script --header` prints of it".to_owned());
        }
        for (line, number) in BufReader::new(input.into_text()?).split(b'\n').zip(1..) {
            let line = line.map_err(|error| error.to_string())?;
            let line = String::from_utf8_lossy(&line);
            if line.starts_with("# ") {
                offset = offset.or(clock_offset(&line));
            } else if line.contains("EVENTS DROPPED") || line.contains("PERF_RECORD_LOST") {
                notes.count("times the tracer lost events, so the figures are too low", || format!("line {number}"));
                scheduler.lose_events();
            } else if let Some(parsed) = parse(&line) {
                let (time, event) = parsed.map_err(|cause| format!("line {number}: {cause}"))?;
                scheduler.take(time, event);
            }
        }
        Ok(())
    })?;
    report(scheduler, offset, notes, file.to_owned())
}

fn report(scheduler: Scheduler, offset: Option<f64>, notes: Notes, file: PathBuf) -> Result<CpuReport> {
    let (start, end) = scheduler.span.unwrap_or_default();
    let (mut counters, mut timelines) = (Counters { notes, ..Counters::default() }, Vec::new());
    if scheduler.has_gaps && scheduler.threads.values().flat_map(|own| own.seconds.values()).all(|own| own[3] == 0.0) {
        counters
            .notes
            .add("some switches are missing, so the figures are too low; also record sched_stat_runtime".to_owned());
    }
    let mut sums = BTreeMap::<Subject, [f64; 3]>::new();
    for (id, mut thread) in scheduler.ended.into_iter().chain(BTreeMap::from_iter(scheduler.threads)) {
        if scheduler.has_gaps {
            thread.lose_sight()
        } else {
            thread.extend_to(start, end)
        }
        if !thread.spans.iter().any(|(state, ..)| *state == ThreadState::Ran) {
            continue;
        }
        let name = format!("{} {id}", thread.name);
        for (cgroup, [ran, waited, throttled, reported]) in &thread.seconds {
            let cgroup = cgroup.as_deref().unwrap_or(UNKNOWN);
            let parents = cgroup.match_indices('/').map(|(slash, _)| &cgroup[..slash]).filter(|path| !path.is_empty());
            let last = subject(thread.cgroup.as_deref().unwrap_or(UNKNOWN), Some(name.clone()));
            for subject in parents.chain([cgroup]).map(|path| subject(path, None)).chain([last]) {
                // The kernel's own figure leaves out interrupts, and the time that a hypervisor took.
                let seconds = [if *reported > 0.0 { reported } else { ran }, waited, throttled];
                sums.entry(subject).or_default().iter_mut().zip(seconds).for_each(|(sum, own)| *sum += own);
            }
        }
        if thread.cgroup.is_none() {
            counters
                .notes
                .count("threads are in no known cgroup; name a cgroup folder that lists them", || name.clone());
        }
        let spans = thread.spans.iter().map(|&(state, from, to)| (state, from - start, to - start)).collect();
        timelines.push(ThreadTimeline { name, spans });
    }
    if sums.is_empty() {
        return Err(Error::input(file.display(), "it shows no thread running; it needs the event sched_switch"));
    }
    for (subject, seconds) in sums {
        let account = counters.accounts.entry(subject).or_default();
        for (counter, amount) in
            [Counter::CpuSeconds, Counter::WaitSeconds, Counter::ThrottledSeconds].into_iter().zip(seconds)
        {
            account.add(counter, amount, end - start);
        }
    }
    let mut report = counters.finish(file)?;
    [&mut report.pods, &mut report.cgroups, &mut report.threads]
        .into_iter()
        .flatten()
        .for_each(|own| own.peak_cores = None);
    report.start = offset.map(|offset| start + offset).or((start > LONGEST_UPTIME).then_some(start));
    Ok(CpuReport { seconds: Some(end - start), timelines, ..report })
}
