//! One step of a reconstruction, ported to isokern, behind the C interface of `calibration.h`. It works on the
//! caller's memory and stream, and copies nothing.

use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::panic::{self, AssertUnwindSafe};

use isokern::Backend;
use isokern::prelude::*;

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct Digi {
    channel: u32,
    adc: u16,
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct Channel {
    pedestal: f32,
    gain: f32,
}

#[kernel]
fn calibrate(digis: &[Digi], channels: &[Channel], energies: &mut Global<f32>) {
    let i = get_global_id(0);
    if i < digis.len() {
        let Channel { pedestal, gain } = channels[digis[i].channel as usize];
        energies[i] = (digis[i].adc as f32 - pedestal).max(0.0) * gain;
    }
}

/// What C holds a pointer to.
pub struct Calibration(Stream);

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Turns an error, or a panic, into a status and a message. A panic that reached C would abort the process.
fn status(call: impl FnOnce() -> Result<(), Box<dyn Error>>) -> c_int {
    let message = match panic::catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => return 0,
        Ok(Err(error)) => error.to_string(),
        Err(payload) => {
            let text =
                payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            format!("a panic: {}", text.unwrap_or("without a message"))
        }
    };
    // A thread that is ending may have no variables left.
    let _ = LAST_ERROR.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    1
}

/// # Safety
/// As `calibration.h` says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn calibration_open(
    device: *const c_char,
    stream: *mut c_void,
    opened: Option<&mut *mut Calibration>,
) -> c_int {
    status(|| {
        let opened = opened.filter(|_| !device.is_null()).ok_or("`device` or `opened` is null")?;
        // SAFETY: The caller passes a C string.
        let device = Device::open(unsafe { CStr::from_ptr(device) }.to_str()?)?;
        let stream = match device.info().backend {
            Backend::Cpu | Backend::Check => device.stream().clone(),
            // SAFETY: The caller keeps the stream until `calibration_close`.
            _ => unsafe { device.wrap_stream(stream as u64)? },
        };
        *opened = Box::into_raw(Box::new(Calibration(stream)));
        Ok(())
    })
}

/// # Safety
/// As `calibration.h` says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn calibration_run(
    calibration: Option<&Calibration>,
    digis: *const Digi,
    digi_count: usize,
    channels: *const Channel,
    channel_count: usize,
    energies: *mut f32,
) -> c_int {
    status(|| {
        let Calibration(stream) = calibration.ok_or("`calibration` is null")?;
        // SAFETY: The arrays have these lengths, and the buffers are gone before the caller has them back.
        let (digis, channels, mut energies) = unsafe {
            (
                stream.wrap_buffer(digis as u64, digi_count)?,
                stream.wrap_buffer(channels as u64, channel_count)?,
                stream.wrap_buffer(energies as u64, digi_count)?,
            )
        };
        calibrate::launch(stream, Grid::covering(digi_count), &digis, &channels, &mut energies)?;
        Ok(stream.sync()?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn calibration_close(calibration: Option<Box<Calibration>>) -> c_int {
    status(|| {
        drop(calibration);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn calibration_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
