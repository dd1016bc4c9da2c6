use skx_cluster::{Fate, Millis, Pod, Repacking, Replay, Waits, Workload};
use skx_core::{Amounts, Cluster, PlacementTask, Resource, Seed, Slot, Stream};

use crate::support::*;

#[test]
fn an_m_m_c_queue_has_erlang_s_wait() {
    const MEAN_RUN: f64 = 100.0;
    for (servers, load) in [(1, 0.5), (4, 0.8), (10, 0.85)] {
        let (offered, mut stream, mut time) = (f64::from(servers) * load, Seed(1).stream(), 0.0);
        let arrive = |_| {
            time += stream.exponential() * MEAN_RUN / offered;
            let mut pod = Pod::new(0, size(1, 1, 0), (time * 1e3) as Millis);
            pod.run_time = Some((stream.exponential() * MEAN_RUN * 1e3) as Millis);
            pod
        };
        let pods = workload((0..600_000).map(arrive).collect(), 0);
        let outcome = replay("least-allocated", &pods, &vec![size(1, 1, 0); servers as usize]);

        let blocking =
            (1..=servers).fold(1.0, |erlang_b, count| offered * erlang_b / (f64::from(count) + offered * erlang_b));
        let (must_wait, scale) =
            (blocking / (1.0 - load * (1.0 - blocking)), MEAN_RUN / (f64::from(servers) - offered));
        let Waits { mean, p95, .. } = Waits::of([&outcome]);
        assert!((mean / (must_wait * scale) - 1.0).abs() < 0.05, "{servers}: {mean} against {}", must_wait * scale);
        assert!((p95 / (scale * (must_wait / 0.05).ln()) - 1.0).abs() < 0.05, "{servers}: {p95}");
        assert!((outcome.utilization(0..outcome.end, Resource::Cpu) - load).abs() < 0.005);
    }
}

fn random_case(stream: &mut Stream) -> (Workload, Vec<Amounts>) {
    let mut pick = |values: &[i64]| values[stream.below(values.len())];
    let sizes = (0..pick(&[1, 3, 8])).map(|_| size(pick(&[4, 8]), pick(&[4, 16]), pick(&[0, 1000, 4000]))).collect();
    let pod = |_| {
        let own = size(pick(&[0, 1, 3, 9]), pick(&[1, 2]), pick(&[0, 0, 300, 700, 1000, 2000]));
        let mut pod = pod(own, pick(&Vec::from_iter(0..30)), Some(pick(&[0, 1, 5, 20])).filter(|time| *time > 0));
        pod.deletion = Some(pod.arrival + 1000 * pick(&[3, 10, 100])).filter(|time| *time < 60_000);
        pod
    };
    (workload((0..60).map(pod).collect(), 60), sizes)
}

type Binding = Option<(Millis, Slot)>;

/// Second by second, it tries every waiting pod on every node, and asks a new placer each time.
fn plain_replay(name: &str, workload: &Workload, sizes: &[Amounts]) -> (Vec<Binding>, Vec<Amounts>) {
    let task = PlacementTask::new(&nodes(sizes), workload.pods.iter().map(|pod| pod.size), Seed(1));
    let (placement, mut cluster, mut used) = (placement(name), Cluster::new(&task.nodes), Vec::new());
    let mut bindings: Vec<Binding> = vec![None; workload.pods.len()];
    for time in (0..600).map(|second| second * 1000) {
        for (pod, (since, slot)) in
            workload.pods.iter().zip(&bindings).filter_map(|(pod, bound)| Some((pod, (*bound)?)))
        {
            if pod.run_time.map(|run| since + run).into_iter().chain(pod.deletion).min() == Some(time) {
                cluster.change(slot.node).release(pod.size, slot.gpu);
            }
        }
        for (pod, binding) in workload.pods.iter().zip(&mut bindings) {
            let is_waiting =
                binding.is_none() && pod.arrival <= time && pod.deletion.is_none_or(|deletion| time < deletion);
            if is_waiting && cluster.slots(pod.size).next().is_some() {
                let slot = placement.start(&task).unwrap().place(pod.size, &cluster);
                cluster.change(slot.node).bind(pod.size, slot.gpu);
                *binding = Some((time, slot));
            }
        }
        used.push(cluster.nodes().iter().fold(Amounts::default(), |sum, node| sum + node.capacity() - node.free()));
    }
    (bindings, used)
}

#[test]
fn the_scheduler_binds_as_a_plain_one_does() {
    let (mut stream, mut waited) = (Seed(1).stream(), 0);
    for name in ["first-fit", "best-fit", "least-allocated", "most-allocated", "least-fragmentation"].repeat(40) {
        let (workload, sizes) = random_case(&mut stream);
        let (outcome, (bindings, used)) = (replay(name, &workload, &sizes), plain_replay(name, &workload, &sizes));
        for (index, binding) in bindings.into_iter().enumerate() {
            let (fate, wait) = outcome.pods[index];
            assert_eq!(fate == Fate::Placed, binding.is_some(), "{name}");
            if let Some((time, slot)) = binding {
                assert!(
                    wait == time - workload.pods[index].arrival && outcome.bound_at(time).contains(&(index, slot)),
                    "{name}"
                );
                waited += usize::from(wait > 0);
            }
        }
        for resource in Resource::ALL {
            let plain = used.iter().map(|used| used[resource] as f64).sum::<f64>()
                / 600.0
                / outcome.capacity[resource].max(1) as f64;
            assert!((outcome.utilization(0..600_000, resource) - plain).abs() < 1e-9);
        }
    }
    assert!(waited > 500, "{waited}");
}

#[test]
fn no_node_or_gpu_is_ever_overfull_and_each_migration_has_room() {
    let (mut stream, mut moves) = (Seed(2).stream(), 0);
    for _ in 0..200 {
        let (workload, sizes) = random_case(&mut stream);
        let outcome = Replay::new(&*placement("random-fit"), Seed(1)).run(&workload, &nodes(&sizes)).unwrap();
        let plan = Repacking::plan(&workload, &nodes(&sizes), &outcome, Some(stream.below(60) as i64 * 1000));
        // Counting a moved pod in both places shows that the moves can be made in any order.
        let slots: Vec<_> =
            outcome.bound_at(plan.time).into_iter().chain(plan.moves.iter().map(|one| (one.pod, one.to))).collect();
        for (node, capacity) in sizes.iter().enumerate() {
            let own = || {
                slots
                    .iter()
                    .filter(|(_, slot)| slot.node == node)
                    .map(|(pod, slot)| (workload.pods[*pod].size, slot.gpu))
            };
            let total = own().fold(Amounts::default(), |sum, (size, _)| sum + size);
            let shares: Vec<i64> =
                (0..4).map(|gpu| own().filter(|own| own.1 == Some(gpu)).map(|own| own.0.gpu).sum()).collect();
            let gpus =
                shares.iter().filter(|share| **share > 0).count() + own().map(|own| own.0.whole_gpus()).sum::<usize>();
            assert!(total.cpu <= capacity.cpu && total.memory <= capacity.memory && gpus <= capacity.whole_gpus());
            assert!(shares.iter().all(|share| *share <= 1000));
        }
        assert!(
            plan.moves.iter().all(|one| plan.after[one.from.node].is_empty() && !plan.before[one.to.node].is_empty())
        );
        assert_eq!(plan.after.concat().len(), plan.before.concat().len());
        moves += plan.moves.len();
    }
    assert!(moves > 100, "{moves}");
}
