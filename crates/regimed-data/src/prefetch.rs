const CACHE_LINE: usize = 64;
/// The processor sees for itself that a longer block is being read in order.
const MOST_BYTES: usize = 16 * CACHE_LINE;

/// Asks the processor to bring `value` into its cache, and does not wait for it.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<i8>();
    let skipped = start.addr() % CACHE_LINE;
    for offset in (0..skipped + size_of_val(value).min(MOST_BYTES)).step_by(CACHE_LINE) {
        prefetch_line(start.wrapping_sub(skipped).wrapping_add(offset));
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "stable Rust has no safe form of the instruction")]
#[inline]
fn prefetch_line(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const i8) {}
