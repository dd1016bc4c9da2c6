//! One node: its size, and its free room.

use std::ops::{Add, Index, Sub};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::trace::Resource;

/// So much of each [`Resource`]: what a pod asks for, or what a node has.
///
/// A pod that asks for less than one GPU shares one. Any other takes whole GPUs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Amounts {
    /// Thousandths of a core.
    pub cpu: i64,
    /// Bytes.
    pub memory: i64,
    /// Thousandths of a GPU.
    pub gpu: i64,
}

impl Amounts {
    /// The amount of each resource, from a function.
    pub fn from_fn(mut amount: impl FnMut(Resource) -> i64) -> Self {
        Self { cpu: amount(Resource::Cpu), memory: amount(Resource::Memory), gpu: amount(Resource::Gpu) }
    }

    /// What kube-scheduler scores a container as asking for, where it names no CPU or no memory.
    pub const ASSUMED: Self = Self { cpu: 100, memory: 200 << 20, gpu: 0 };

    /// What kube-scheduler adds to this size when it scores nodes, if the pod has one container.
    #[inline]
    pub fn assumed_for_one_container(self) -> Self {
        Self::from_fn(|resource| if self[resource] == 0 { Self::ASSUMED[resource] } else { 0 })
    }

    /// Whether a pod of this size shares a GPU.
    #[inline]
    pub fn shares_gpu(self) -> bool {
        0 < self.gpu && self.gpu < Resource::WHOLE_GPU
    }

    /// How many GPUs a pod of this size has to itself.
    #[inline]
    pub fn whole_gpus(self) -> usize {
        if self.shares_gpu() { 0 } else { (self.gpu.max(0) as usize).div_ceil(Resource::WHOLE_GPU as usize) }
    }
}

impl Index<Resource> for Amounts {
    type Output = i64;

    #[inline]
    fn index(&self, resource: Resource) -> &i64 {
        match resource {
            Resource::Cpu => &self.cpu,
            Resource::Memory => &self.memory,
            Resource::Gpu => &self.gpu,
        }
    }
}

impl Add for Amounts {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self::from_fn(|resource| self[resource].saturating_add(other[resource]))
    }
}

impl Sub for Amounts {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self::from_fn(|resource| self[resource].saturating_sub(other[resource]))
    }
}

/// A node as a file describes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeSpec {
    /// Its name.
    pub name: String,
    /// What pods may request of it.
    pub capacity: Amounts,
    /// The most pods that it takes.
    pub max_pods: u32,
    /// The pool that it is one of, if its file has pools.
    #[serde(default)]
    pub pool: Option<String>,
    /// What it costs for an hour, in millionths of any currency.
    #[serde(default)]
    pub price_micros: Option<u64>,
}

impl NodeSpec {
    /// The most nodes in a cluster.
    pub const MAX_NODES: usize = 100_000;
    /// The kubelet's default for [`NodeSpec::max_pods`].
    pub const USUAL_MAX_PODS: u32 = 110;
    /// Far above any machine, so that a count in thousandths or in bytes is caught.
    const MAX_GPUS: i64 = 1024;
    /// With this, the sum over a cluster fits an `i64`.
    const MAX_AMOUNT: i64 = 1 << 46;

    /// A node that takes the usual number of pods. The error says which amount cannot be a node's.
    pub fn new(name: impl Into<String>, capacity: Amounts) -> Result<Self, String> {
        let is_in_range = |amount: i64| (1..=Self::MAX_AMOUNT).contains(&amount);
        let (gpus, share) = (capacity.gpu / Resource::WHOLE_GPU, capacity.gpu % Resource::WHOLE_GPU);
        if !is_in_range(capacity.cpu) || !is_in_range(capacity.memory) {
            Err("a node needs some CPU, and from 1 byte to 64Ti of memory".to_owned())
        } else if share != 0 || !(0..=Self::MAX_GPUS).contains(&gpus) {
            Err(format!("a node has a whole number of GPUs, from 0 to {}", Self::MAX_GPUS))
        } else {
            Ok(Self { name: name.into(), capacity, max_pods: Self::USUAL_MAX_PODS, pool: None, price_micros: None })
        }
    }
}

/// A node during a replay.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClusterNode {
    capacity: Amounts,
    free: Amounts,
    free_gpus: SmallVec<[u16; 8]>,
    /// Which GPUs a pod has to itself. One that shares have filled has nothing free either.
    is_exclusive: SmallVec<[bool; 8]>,
    pods: u32,
    max_pods: u32,
    /// The pods that request no CPU, and those that request no memory.
    unsized_pods: [u32; 2],
    #[serde(default)]
    assumed: Amounts,
}

const WHOLE: u16 = Resource::WHOLE_GPU as u16;

impl ClusterNode {
    /// An empty node.
    pub fn new(spec: &NodeSpec) -> Self {
        let NodeSpec { capacity, max_pods, .. } = *spec;
        let free_gpus = SmallVec::from_elem(WHOLE, capacity.whole_gpus());
        let is_exclusive = SmallVec::from_elem(false, free_gpus.len());
        let assumed = Amounts::default();
        Self { capacity, free: capacity, free_gpus, is_exclusive, pods: 0, max_pods, unsized_pods: [0; 2], assumed }
    }

    /// What it has in all.
    #[inline]
    pub fn capacity(&self) -> Amounts {
        self.capacity
    }

    /// What no pod holds. In a replay of usage it is below 0 while pods want more than there is.
    #[inline]
    pub fn free(&self) -> Amounts {
        self.free
    }

    /// The free thousandths of each GPU.
    #[inline]
    pub fn free_gpus(&self) -> &[u16] {
        &self.free_gpus
    }

    /// How many of its GPUs no pod uses.
    #[inline]
    pub fn idle_gpus(&self) -> usize {
        self.free_gpus.iter().filter(|free| **free == WHOLE).count()
    }

    /// How many pods it has.
    #[inline]
    pub fn pods(&self) -> u32 {
        self.pods
    }

    /// What kube-scheduler adds to its pods' requests when it scores it: see [`Amounts::ASSUMED`].
    #[inline]
    pub fn assumed(&self) -> Amounts {
        self.assumed
    }

    /// Whether it has room for `pod`.
    #[inline]
    pub fn fits(&self, pod: Amounts) -> bool {
        self.fits_but_for_gpu(pod)
            && match pod.gpu {
                0 => true,
                share if pod.shares_gpu() => self.free_gpus.iter().any(|&free| i64::from(free) >= share),
                _ => self.idle_gpus() >= pod.whole_gpus(),
            }
    }

    #[inline]
    fn fits_but_for_gpu(&self, pod: Amounts) -> bool {
        pod.cpu <= self.free.cpu && pod.memory <= self.free.memory && self.pods < self.max_pods
    }

    pub(super) fn fits_at(&self, pod: Amounts, gpu: Option<usize>) -> bool {
        let has_room = |gpu: usize| self.free_gpus.get(gpu).is_some_and(|&free| i64::from(free) >= pod.gpu);
        self.fits(pod) && gpu.map_or(!pod.shares_gpu(), |gpu| pod.shares_gpu() && has_room(gpu))
    }

    /// The [`Slot::gpu`](super::Slot::gpu) of each way in which `pod` fits. Of GPUs with equally much free, only the
    /// first is given.
    #[inline]
    pub fn places_for(&self, pod: Amounts) -> impl Iterator<Item = Option<usize>> {
        let (fits, gpus) = (self.fits(pod), &self.free_gpus[..]);
        let shared = (0..if fits && pod.shares_gpu() { gpus.len() } else { 0 })
            .filter(move |&gpu| i64::from(gpus[gpu]) >= pod.gpu && !gpus[..gpu].contains(&gpus[gpu]));
        (fits && !pod.shares_gpu()).then_some(None).into_iter().chain(shared.map(Some))
    }

    /// What it would be with `pod`, which fits there.
    #[must_use]
    pub fn with(&self, pod: Amounts, gpu: Option<usize>) -> Self {
        let mut after = self.clone();
        after.bind(pod, gpu);
        after
    }

    /// Adds `pod`, which fits there. Its CPU and memory may be more than is free.
    pub fn bind(&mut self, pod: Amounts, gpu: Option<usize>) {
        self.bind_assuming(pod, pod.assumed_for_one_container(), gpu);
    }

    /// The same for a pod of any containers, to whose size kube-scheduler adds `assumed`.
    pub fn bind_assuming(&mut self, pod: Amounts, assumed: Amounts, gpu: Option<usize>) {
        self.assumed = self.assumed + assumed;
        if let Some(gpu) = gpu {
            self.free_gpus[gpu] -= pod.gpu as u16;
        }
        let idle = self.free_gpus.iter_mut().zip(&mut self.is_exclusive).filter(|(free, _)| **free == WHOLE);
        idle.take(pod.whole_gpus()).for_each(|(free, is_exclusive)| (*free, *is_exclusive) = (0, true));
        (self.free, self.pods) = (self.free - pod, self.pods + 1);
        self.unsized_pods[0] += u32::from(pod.cpu == 0);
        self.unsized_pods[1] += u32::from(pod.memory == 0);
    }

    /// Removes a pod that was bound there.
    pub fn release(&mut self, pod: Amounts, gpu: Option<usize>) {
        self.release_assuming(pod, pod.assumed_for_one_container(), gpu);
    }

    /// Undoes [`ClusterNode::bind_assuming`].
    pub fn release_assuming(&mut self, pod: Amounts, assumed: Amounts, gpu: Option<usize>) {
        self.assumed = self.assumed - assumed;
        if let Some(gpu) = gpu {
            self.free_gpus[gpu] += pod.gpu as u16;
        }
        let taken = self.free_gpus.iter_mut().zip(&mut self.is_exclusive).filter(|(_, is_exclusive)| **is_exclusive);
        taken.take(pod.whole_gpus()).for_each(|(free, is_exclusive)| (*free, *is_exclusive) = (WHOLE, false));
        (self.free, self.pods) = (self.free + pod, self.pods - 1);
        self.unsized_pods[0] -= u32::from(pod.cpu == 0);
        self.unsized_pods[1] -= u32::from(pod.memory == 0);
    }
}
