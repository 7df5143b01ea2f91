//! Copies between the host and the device.

use anyhow::{Result, ensure};
use isokern::PinnedBuffer;
use isokern::prelude::*;

use crate::timing;

pub fn input(bytes: usize) -> Vec<u32> {
    (1..=bytes as u32 / 4).map(|i| i.wrapping_mul(0x9E37_79B9)).collect()
}

pub struct Transfers<'a> {
    device: &'a Device,
    values: Vec<u32>,
    pinned: PinnedBuffer<u32>,
    buffer: Buffer<u32>,
    /// The copy whose result has been checked.
    verified: &'static str,
}

impl<'a> Transfers<'a> {
    pub fn new(device: &'a Device, bytes: usize) -> Result<Self> {
        let values = input(bytes);
        let (pinned, buffer) = (device.pinned(values.len())?, device.zeros(values.len())?);
        Ok(Self { device, values, pinned, buffer, verified: "" })
    }

    fn sample(&mut self, repeats: u32, copy: impl Fn(&mut Self) -> isokern::Result<()>) -> Result<f64> {
        timing::on_host(self, repeats, |this| Ok(copy(this)?), |this| Ok(this.device.sync()?))
    }

    fn upload(
        &mut self,
        name: &'static str,
        repeats: u32,
        copy: fn(&mut Self) -> isokern::Result<()>,
    ) -> Result<f64> {
        if std::mem::replace(&mut self.verified, name) != name {
            self.pinned.as_mut_slice()?.copy_from_slice(&self.values);
            self.device.fill(&mut self.buffer, 0)?;
            copy(self)?;
            ensure!(self.buffer.to_vec()? == self.values, "{name} gives wrong elements");
        }
        self.sample(repeats, copy)
    }

    pub fn write_slice(&mut self, repeats: u32) -> Result<f64> {
        self.upload("write", repeats, |this| this.device.write(&mut this.buffer, &this.values))
    }

    /// Into a new buffer each time.
    #[cfg(feature = "wgpu")]
    pub fn upload_slice(&mut self, repeats: u32) -> Result<f64> {
        self.upload("upload", repeats, |this| this.device.upload(&this.values).map(|new| this.buffer = new))
    }

    pub fn upload_pinned(&mut self, repeats: u32) -> Result<f64> {
        self.upload("upload_async", repeats, |this| this.device.upload_async(&this.pinned, &mut this.buffer))
    }

    pub fn download_pinned(&mut self, repeats: u32) -> Result<f64> {
        let name = "download_async";
        let copy = |this: &mut Self| this.device.download_async(&this.buffer, &mut this.pinned);
        if std::mem::replace(&mut self.verified, name) != name {
            self.device.write(&mut self.buffer, &self.values)?;
            self.pinned.as_mut_slice()?.fill(0);
            copy(self)?;
            ensure!(self.pinned.as_slice()? == self.values, "{name} gives wrong elements");
        }
        self.sample(repeats, copy)
    }
}
