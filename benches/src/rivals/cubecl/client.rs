//! Opens cubecl's runtime on the same GPU as one of our devices.

use std::panic;

use anyhow::{Result, anyhow};
use cubecl_core::prelude::*;
use cubecl_core::server::Handle;
use isokern::{Backend, Device, DeviceInfo};

use crate::rivals::job::OrAbsent;

pub enum Client {
    Cuda(ComputeClient<cubecl_cuda::CudaRuntime>),
    Wgpu(ComputeClient<cubecl_wgpu::WgpuRuntime>),
}

/// Evaluates `body` with the client of whichever runtime suits the device.
macro_rules! with_client {
    ($device:expr, |$client:ident| $body:expr) => {
        match super::client::open($device)? {
            super::client::Client::Cuda($client) => Ok($body),
            super::client::Client::Wgpu($client) => Ok($body),
        }
    };
}

pub(super) use with_client;

pub fn open(device: &Device) -> OrAbsent<Client> {
    let info = device.info();
    let opened = panic::catch_unwind(|| match info.backend {
        Backend::Cuda => open_cuda(info),
        Backend::Wgpu => open_wgpu(info),
        other => Err(super::no_runtime(other)),
    });
    opened.unwrap_or_else(|_| Err("its runtime panics when it opens".to_owned()))
}

/// cubecl would find these missing only at a launch, by a panic on another thread.
fn open_cuda(info: &DeviceInfo) -> OrAbsent<Client> {
    if !cubecl_cuda::install::cuda_path().is_some_and(|path| path.join("include/cuda_runtime.h").exists()) {
        return Err("it needs the headers of a CUDA toolkit; set CUDA_PATH".to_owned());
    }
    // SAFETY: this only tries to load NVIDIA's libraries.
    if unsafe { !cudarc::driver::sys::is_culib_present() || !cudarc::nvrtc::sys::is_culib_present() } {
        return Err("it does not find the CUDA driver and NVRTC on the library path".to_owned());
    }
    let index = info.id.split_once(':').and_then(|(_, index)| index.parse().ok()).unwrap_or(0);
    Ok(Client::Cuda(cubecl_cuda::CudaRuntime::client(&cubecl_cuda::CudaDevice::new(index))))
}

fn open_wgpu(info: &DeviceInfo) -> OrAbsent<Client> {
    use std::sync::OnceLock;

    use cubecl_wgpu::{AutoGraphicsApi, WgpuDevice, WgpuRuntime, init_setup};

    // A second set-up of one device panics.
    static ADAPTERS: [OnceLock<String>; 2] = [OnceLock::new(), OnceLock::new()];
    let device = if info.is_hardware_gpu { WgpuDevice::DefaultDevice } else { WgpuDevice::Cpu };
    let adapter = ADAPTERS[usize::from(info.is_hardware_gpu)]
        .get_or_init(|| init_setup::<AutoGraphicsApi>(&device, Default::default()).adapter.get_info().name);
    if *adapter != info.name {
        return Err(format!("it picks another adapter, {adapter}"));
    }
    Ok(Client::Wgpu(WgpuRuntime::client(&device)))
}

pub fn sync<R: Runtime>(client: &ComputeClient<R>) -> Result<()> {
    cubecl_core::future::block_on(client.sync()).map_err(|error| anyhow!("{error}"))
}

pub fn read<R: Runtime, T: CubeElement>(client: &ComputeClient<R>, buffer: &Handle) -> Result<Vec<T>> {
    Ok(T::from_bytes(&client.read_one(buffer.clone()).map_err(|error| anyhow!("{error}"))?).to_vec())
}
