//! Copies whose destination only a device will read. It reads memory faster than the caches of
//! several cores.

use std::ptr;

use crate::backend::bulk::Mover;

/// The bytes that it is given must be initialised.
pub(super) fn mover() -> Mover {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        return with_streaming_stores;
    }
    ptr::copy_nonoverlapping
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
unsafe fn with_streaming_stores(from: *const u8, to: *mut u8, len: usize) {
    use std::arch::x86_64::{__m256i, _mm_sfence, _mm256_loadu_si256, _mm256_stream_si256};

    const LINE: usize = 64;
    let start = to.align_offset(LINE).min(len);
    let end = len - (len - start) % LINE;
    // SAFETY: the three parts lie within both ranges, and the middle one is aligned. The fence orders
    // its stores before whatever tells a reader of them.
    unsafe {
        ptr::copy_nonoverlapping(from, to, start);
        for offset in (start..end).step_by(size_of::<__m256i>()) {
            _mm256_stream_si256(to.add(offset).cast(), _mm256_loadu_si256(from.add(offset).cast()));
        }
        _mm_sfence();
        ptr::copy_nonoverlapping(from.add(end), to.add(end), len - end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_alignment_and_length_is_copied_exactly() {
        let from = Vec::from_iter(1..=255_u8);
        for (skipped, len) in (0..64).flat_map(|skipped| (0..=255).map(move |len| (skipped, len))) {
            let (mut to, mut expected) = ([0; 320], [0; 320]);
            // SAFETY: both are long enough.
            unsafe { mover()(from.as_ptr(), to[skipped..].as_mut_ptr(), len) };
            expected[skipped..][..len].copy_from_slice(&from[..len]);
            assert_eq!(to, expected);
        }
    }
}
