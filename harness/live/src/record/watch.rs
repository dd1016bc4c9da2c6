//! The watches of each context, and the loop that saves their recordings.

use std::collections::HashSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_util::stream::{self, StreamExt};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams, TypeMeta};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Client, Config};
use skx_core::{Error, ObjectKey, Result, Trace};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::recording::Recording;
use super::{Recorder, Summary};
use crate::Log;
use crate::runtime::stop_signal;

/// All that is ever asked for, by group, version and kind. Secrets and ConfigMaps are not among it.
const KINDS: [(&str, &str, &str); 7] = [
    ("apps", "v1", "Deployment"),
    ("apps", "v1", "StatefulSet"),
    ("apps", "v1", "DaemonSet"),
    ("batch", "v1", "CronJob"),
    ("batch", "v1", "Job"),
    ("", "v1", "Pod"),
    ("autoscaling", "v2", "HorizontalPodAutoscaler"),
];
/// The server ends each watch after this long, so a connection that is silent for longer is dead.
const WATCH_SECONDS: u32 = 30;
/// Long enough for a distant API server, and short enough to wait for at a terminal.
const CONNECT_LIMIT: Duration = Duration::from_secs(15);
/// Under the second that a trace counts in.
const RETRY: Duration = Duration::from_millis(500);
/// A recorder that is killed loses about this much.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// One kind in one namespace of one context.
struct Watch {
    context: usize,
    namespace: String,
    resource: ApiResource,
    api: Api<DynamicObject>,
    /// The uids of a list that is under way.
    listed: HashSet<String>,
    lists_done: usize,
    is_failing: bool,
}

struct Session<'a> {
    names: Vec<&'a str>,
    watches: Vec<Watch>,
    recordings: Vec<Recording>,
    log: &'a Log,
}

pub(super) async fn record(
    recorder: &Recorder,
    save: &dyn Fn(usize, &Trace) -> Result<()>,
    log: &Log,
) -> Result<Vec<Summary>> {
    let names: Vec<&str> =
        recorder.contexts.iter().map(|context| context.as_deref().unwrap_or("the current context")).collect();
    let mut watches = Vec::new();
    for (context, name) in names.iter().enumerate() {
        watches.extend(connect(recorder, context, log).await.map_err(|cause| Error::input(name, cause))?);
    }
    let watch = |(index, watch): (usize, &Watch)| {
        let paced = move |event: watcher::Result<_>| async move {
            if event.is_err() {
                sleep(RETRY).await;
            }
            (index, event)
        };
        watcher(watch.api.clone(), watcher::Config::default().timeout(WATCH_SECONDS)).then(paced).boxed()
    };
    let mut events = stream::select_all(watches.iter().enumerate().map(watch));
    let mut session = Session { recordings: names.iter().map(|_| Recording::default()).collect(), names, watches, log };
    while session.watches.iter().any(|watch| watch.lists_done == 0) {
        match timeout(4 * CONNECT_LIMIT, events.next()).await {
            Ok(Some((index, Err(error)))) if session.watches[index].lists_done == 0 => {
                return Err(Error::input(session.names[session.watches[index].context], describe(&error)));
            }
            Ok(Some((index, event))) => session.handle(index, event),
            _ => return Err(Error::Input("the first list of objects did not arrive within a minute".into())),
        }
    }

    let mut stopped = std::pin::pin!(stop_signal()?);
    session.save_all(save)?;
    log("recording; Ctrl-C ends it early");
    let deadline = Instant::now() + recorder.duration.unwrap_or(Duration::from_secs(skx_core::Seconds::MAX.0 as u64));
    let (mut next_save, mut cannot_save) = (Instant::now() + SAVE_INTERVAL, false);
    loop {
        tokio::select! {
            () = &mut stopped => break,
            () = sleep_until(deadline) => break,
            () = sleep_until(next_save) => {
                let began = Instant::now();
                // A full disk may pass, and the last good trace stays in place meanwhile.
                let failure = session.save_all(save).err();
                if let Some(error) = &failure && !cannot_save { log(&format!("{error}; trying again")); }
                cannot_save = failure.is_some();
                // The whole trace is written each time, so a large one is saved less often.
                next_save = Instant::now() + SAVE_INTERVAL.max(10 * began.elapsed());
            }
            Some((index, event)) = events.next() => {
                session.advance()?;
                session.handle(index, event);
            }
        }
    }
    let traces = session.save_all(save)?;
    let mut summaries = Vec::new();
    for (context, trace) in traces.into_iter().enumerate() {
        let own = || session.watches.iter().filter(|watch| watch.context == context);
        // A watch with nothing to report gives no sign that it has recovered.
        if let Some(watch) = own().find(|watch| watch.is_failing)
            && !matches!(timeout(4 * RETRY, watch.api.list(&ListParams::default().limit(1))).await, Ok(Ok(_)))
        {
            log(&format!(
                "{}: it ended without a connection, so its last changes may be missing",
                session.names[context]
            ));
        }
        summaries.push(Summary { trace, relistings: own().map(|watch| watch.lists_done.saturating_sub(1)).sum() });
    }
    Ok(summaries)
}

/// The kinds that this user may list. Anything else that fails now is more likely a mistake than an outage.
async fn connect(recorder: &Recorder, context: usize, log: &Log) -> Result<Vec<Watch>, String> {
    let options = KubeConfigOptions { context: recorder.contexts[context].clone(), ..KubeConfigOptions::default() };
    let mut config = match &recorder.kubeconfig {
        Some(path) => {
            let file = Kubeconfig::read_from(path).map_err(|error| format!("{}: {error}", path.display()))?;
            Config::from_custom_kubeconfig(file, &options).await.map_err(|error| error.to_string())?
        }
        None if options.context.is_none() => Config::infer().await.map_err(|error| error.to_string())?,
        None => Config::from_kubeconfig(&options).await.map_err(|error| error.to_string())?,
    };
    (config.connect_timeout, config.read_timeout) =
        (Some(CONNECT_LIMIT), Some(Duration::from_secs(2 * u64::from(WATCH_SECONDS))));
    let namespaces = if recorder.namespaces.is_empty() {
        vec![config.default_namespace.clone()]
    } else {
        recorder.namespaces.clone()
    };
    let (server, client) = (config.cluster_url.clone(), Client::try_from(config).map_err(|error| error.to_string())?);
    let (mut watches, mut refusals) = (Vec::new(), Vec::new());
    for (namespace, (group, version, kind)) in
        namespaces.iter().flat_map(|namespace| KINDS.map(|kind| (namespace, kind)))
    {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        let api: Api<DynamicObject> = Api::namespaced_with(client.clone(), namespace, &resource);
        match timeout(CONNECT_LIMIT, api.list(&ListParams::default().limit(1))).await {
            Ok(Ok(_)) => watches.push(Watch {
                context,
                namespace: namespace.clone(),
                resource,
                api,
                listed: HashSet::new(),
                lists_done: 0,
                is_failing: false,
            }),
            Ok(Err(kube::Error::Api(status))) if [403, 404].contains(&status.code) => {
                refusals.push(format!("{} in {namespace} are not recorded: {}", resource.plural, status.message))
            }
            Ok(Err(error)) => return Err(format!("{server}: {}", describe(&error))),
            Err(_) => return Err(format!("{server} did not answer within {} s", CONNECT_LIMIT.as_secs())),
        }
    }
    if watches.is_empty() {
        return Err(format!("no kind may be listed; {}", refusals[0]));
    }
    refusals.iter().for_each(|refusal| log(refusal));
    Ok(watches)
}

/// The innermost cause is the one that says what to mend.
fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let text = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
    // rustls adds a link to its manual.
    text.split(": https://docs.rs").next().unwrap_or_default().to_owned()
}

impl Session<'_> {
    fn advance(&mut self) -> Result<()> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        self.recordings.iter_mut().try_for_each(|recording| recording.advance(now)).map_err(Error::Input)
    }

    fn save_all(&mut self, save: &dyn Fn(usize, &Trace) -> Result<()>) -> Result<Vec<Trace>> {
        self.advance()?;
        let traces = self.recordings.iter().map(|recording| recording.trace().map_err(Error::Input));
        let saved: Vec<_> = traces
            .enumerate()
            .map(|(context, trace)| trace.and_then(|trace| save(context, &trace).map(|()| trace)))
            .collect();
        saved.into_iter().collect()
    }

    fn handle(&mut self, index: usize, event: watcher::Result<Event<DynamicObject>>) {
        let context = self.watches[index].context;
        let was_failing = self.watches.iter().any(|watch| watch.context == context && watch.is_failing);
        let (watch, recording, name) = (&mut self.watches[index], &mut self.recordings[context], self.names[context]);
        watch.is_failing = event.is_err();
        let uid = |object: &DynamicObject| object.metadata.uid.clone().unwrap_or_default();
        match event {
            Err(error) if !was_failing => (self.log)(&format!(
                "{name}: the watch of {} broke ({}); trying again",
                watch.resource.plural,
                describe(&error)
            )),
            Err(_) => {}
            Ok(Event::Init) => watch.listed.clear(),
            Ok(Event::InitDone) => {
                recording.keep_only(&watch.resource.kind, &watch.namespace, &std::mem::take(&mut watch.listed));
                watch.lists_done += 1;
            }
            Ok(Event::Delete(object)) => {
                let name = object.metadata.name.as_deref().unwrap_or_default();
                recording.lost(
                    &ObjectKey::new(&watch.resource.api_version, &watch.resource.kind, &watch.namespace, name),
                    &uid(&object),
                );
            }
            Ok(Event::InitApply(mut object) | Event::Apply(mut object)) => {
                watch.listed.insert(uid(&object));
                // The items of a list do not say what they are.
                object.types = Some(TypeMeta {
                    api_version: watch.resource.api_version.clone(),
                    kind: watch.resource.kind.clone(),
                });
                if let Err(cause) = recording.saw(serde_json::json!(object)) {
                    (self.log)(&format!("{name}: an object is left out: {cause}"));
                }
            }
        }
    }
}
