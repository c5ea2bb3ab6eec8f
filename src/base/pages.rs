//! Memory that comes straight from the system, and the settings that keep the allocator within the budget.
//!
//! [`Pages`] holds the large arrays of the feature map and the filters. They are read at random, so cache and TLB
//! misses set their speed. Huge pages and [`prefetch`] cut those misses, and docs/benchmark.md says what they gain.
//! [`address_space_left`] and [`tune_allocator`] let a job run under `ulimit -v`.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::{MmapOptions, MmapRaw};
use rustix::process::{Resource, getrlimit};

use super::budget::{KIB, Size};
use super::error::Result;
use crate::resource;

/// A fixed array of atomics, all zero at first. A page takes memory only once it is touched, and until the array is
/// dropped.
pub struct Pages<T> {
    mapping: MmapRaw,
    length: usize,
    element: PhantomData<T>,
}

/// The element types that `Pages` may hold. The trait is private because the safety of `deref` depends on this list.
trait Atomic {}
impl Atomic for AtomicU32 {}
impl Atomic for AtomicU64 {}

impl<T> Pages<T> {
    pub fn zeroed(length: usize) -> Result<Self> {
        let bytes = length.max(1) * size_of::<T>();
        let mapping = MmapOptions::new().len(bytes).no_reserve_swap().map_anon().map_err(|error| {
            resource!("cannot reserve {} of memory; lower --memory: {error}", Size(bytes)).with_option("--memory")
        })?;
        // Huge pages are only a hint, so a refusal does not matter.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        Ok(Pages { mapping: mapping.into(), length, element: PhantomData })
    }
}

impl<T: Atomic> Deref for Pages<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is private, page-aligned, `length` elements long and lives as long as `self`. Any bits
        // are a valid atomic integer, and atomics may be changed through a shared reference.
        unsafe { std::slice::from_raw_parts(self.mapping.as_mut_ptr().cast(), self.length) }
    }
}

impl Pages<AtomicU64> {
    /// The same array, for one thread that has it to itself.
    pub fn as_plain_mut(&mut self) -> &mut [u64] {
        // SAFETY: as in `deref`. The atomic has the layout of its integer, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.as_mut_ptr().cast(), self.length) }
    }
}

/// Starts loading `items[index]` into the cache. An index out of range is harmless.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch neither faults nor changes memory, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// The lower of `ulimit -v` and `ulimit -d` in bytes, if either is set. Both count memory that is only reserved.
fn address_space_limit() -> Option<usize> {
    let limits = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
    limits.into_iter().flatten().min().map(|bytes| bytes as usize)
}

/// How many more bytes this process may reserve, if there is a limit.
pub fn address_space_left() -> Option<usize> {
    let limit = address_space_limit()?;
    Some(limit.saturating_sub(reserved_bytes().unwrap_or(0)))
}

fn reserved_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:"))?;
    let kibibytes: usize = size.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * KIB)
}

/// Sets glibc's allocator up for a job with a budget. The settings apply to the whole process, so only an executable
/// may call this, before it starts any thread.
pub fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        /// Buffers of this size go back to the system when they are freed. By default glibc learns to keep them, one
        /// set for each thread, and the process outgrows its budget.
        const RETURNED_BUFFER: usize = 256 * KIB;

        // SAFETY: `mallopt` takes the allocator's lock and only changes one of its settings.
        let set = |setting, value| unsafe { libc::mallopt(setting, value) };
        set(libc::M_MMAP_THRESHOLD, RETURNED_BUFFER as i32);
        if address_space_limit().is_some() {
            // By default each thread gets an arena of its own, which reserves 64 MiB however little it holds.
            set(libc::M_ARENA_MAX, 1);
        }
    }
}
