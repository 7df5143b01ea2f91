//! A HIP runtime for tests, which `rustc` builds as a library of its own. It has three gfx90a, whose memory is the
//! host's. It runs no kernel, and prints what it is asked to launch.

#![allow(non_snake_case, dead_code, reason = "the names are HIP's, and only the library exports them")]

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{ptr, slice};

/// A launch of blocks so wide fails in the queue.
pub const FATAL_WIDTH: u32 = 13;
const INVALID_VALUE: i32 = 1;

/// As in ROCm 7, every call repeats it.
static QUEUE_ERROR: AtomicI32 = AtomicI32::new(0);

macro_rules! calls {
    ($([$($name:ident)+] $parameters:tt $body:block)*) => {$($(
        #[cfg_attr(not(test), unsafe(no_mangle))]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn $name $parameters -> i32 {
            let status = QUEUE_ERROR.load(SeqCst);
            if status == 0 {
                // SAFETY: the caller's pointers are as HIP's header asks.
                unsafe { $body }
            }
            status
        }
    )+)*};
}

calls! {
    [hipInit hipSetDevice hipDeviceGetName hipFree hipHostFree hipMemcpyHtoDAsync hipMemcpyDtoHAsync
        hipMemcpyDtoDAsync hipMemsetD8Async hipMemsetD32Async hipStreamCreateWithFlags hipStreamDestroy
        hipStreamSynchronize hipStreamQuery hipStreamWaitEvent hipEventCreateWithFlags hipEventDestroy
        hipEventRecord hipEventSynchronize hipEventQuery hipEventElapsedTime hipModuleUnload
        hipModuleGetFunction hipStreamBeginCapture hipStreamEndCapture hipGraphInstantiateWithFlags
        hipGraphLaunch hipGraphDestroy hipGraphExecDestroy]() {}
    [hipDriverGetVersion](version: *mut i32) { *version = 70_000_000 }
    [hipGetDeviceCount](count: *mut i32) { *count = 3 }
    [hipDeviceGet](device: *mut i32, index: i32) { *device = index }
    [hipDeviceTotalMem](bytes: *mut usize) { *bytes = 1 << 30 }
    [hipDeviceGetAttribute](value: *mut i32, attribute: i32) {
        *value = match attribute {
            29 => i32::MAX,
            30 | 31 => 65_535,
            87 => 64,
            _ => 1024,
        }
    }
    [hipGetDevicePropertiesR0600](properties: *mut u8) { properties.add(1160).copy_from(b"gfx90a".as_ptr(), 6) }
    [hipMalloc hipHostMalloc](start: *mut *mut u128, bytes: usize) {
        *start = vec![0; bytes.div_ceil(16)].leak().as_mut_ptr()
    }
    [hipHostGetDevicePointer](address: *mut usize, host: usize) { *address = host }
    [hipModuleLoadData](_module: usize, elf: *const u8) {
        // The section headers are last, and this field has their offset.
        let bytes = elf.add(0x28).cast::<usize>().read_unaligned();
        let words = slice::from_raw_parts(elf, bytes).as_chunks().0.iter().copied().map(u32::from_le_bytes);
        let opcodes = Vec::from_iter(words.map(|word| word & 0xFFFE_C000));
        // global_atomic_add_f32 and global_atomic_add_f64
        println!("adds floats: {:?}", [0xDD34_8000, 0xDD3C_8000].map(|opcode| opcodes.contains(&opcode)));
    }
    [hipModuleLaunchKernel](
        _function: usize, x: u32, y: u32, z: u32, width: u32, _height: u32, _depth: u32, _shared: u32, _stream: usize,
        parameters: *const *const [u32; 9]
    ) {
        // Each kernel of the tests has one pointer, and then its argument block.
        let header = &**parameters.add(1);
        println!("launch {:?} at {:?} of {:?}", [x, y, z], &header[6..], &header[3..6]);
        QUEUE_ERROR.store(if width == FATAL_WIDTH { INVALID_VALUE } else { 0 }, SeqCst);
    }
}

#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn hipGetErrorString() -> *const u8 {
    ptr::null()
}
