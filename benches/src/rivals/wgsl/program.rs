//! Compiles, runs and times a shader, with none of wgpu's checks in it.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use isokern::{Backend, Device};
use pollster::block_on;
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, Features};

use super::{Argument, Source};
use crate::rivals::job::OrAbsent;

const NEEDED: Features = Features::IMMEDIATES.union(Features::TIMESTAMP_QUERY).union(Features::SHADER_INT64);

static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
    let descriptor = wgpu::InstanceDescriptor {
        backends: wgpu::Backends::PRIMARY,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    block_on(wgpu::Instance::new(descriptor.with_env()).enumerate_adapters(wgpu::Backends::PRIMARY))
});

pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Gpu {
    /// Opens the adapter of one of our devices again.
    pub fn beside(ours: &Device) -> OrAbsent<Self> {
        let info = ours.info();
        if info.backend != Backend::Wgpu {
            return Err("it runs only beside `wgpu`".to_owned());
        }
        let is_ours =
            |it: wgpu::AdapterInfo| it.name == info.name && info.driver.starts_with(it.driver.trim());
        let adapter =
            ADAPTERS.iter().find(|it| is_ours(it.get_info())).ok_or("it does not find the adapter")?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: NEEDED,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) =
            block_on(adapter.request_device(&descriptor)).map_err(|error| error.to_string())?;
        Ok(Self { device, queue })
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Submits the commands, and reads what they leave in `buffer`.
    fn read_after(&self, mut encoder: wgpu::CommandEncoder, buffer: &wgpu::Buffer) -> Result<Vec<u8>> {
        let landing = self.buffer(buffer.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.copy_buffer_to_buffer(buffer, 0, &landing, 0, None);
        self.queue.submit([encoder.finish()]);
        landing.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(landing.get_mapped_range(..).to_vec())
    }
}

/// Its methods panic where wgpu does, which a benchmark reports as a failure.
pub struct Program {
    gpu: Gpu,
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    immediates: Vec<u8>,
    blocks: [u32; 2],
    zeroed: Vec<wgpu::Buffer>,
    outputs: Vec<wgpu::Buffer>,
    timer: wgpu::QuerySet,
    ticks: wgpu::Buffer,
}

impl Program {
    /// # Safety
    /// With these arguments, the shader stays within its buffers and its loops end.
    pub unsafe fn new(gpu: Gpu, source: &Source, arguments: &[Argument]) -> Result<Self> {
        let device = &gpu.device;
        let (mut immediates, mut buffers, mut outputs, mut slots) = (vec![], vec![], vec![], vec![]);
        for argument in arguments {
            let (contents, read_only) = match argument {
                Argument::Number(bytes) => {
                    immediates.extend(bytes);
                    continue;
                }
                Argument::Input(ours) => (&ours.read()?, true),
                Argument::Output(ours) => (&ours.read()?, false),
            };
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let buffer =
                device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
            slots.push(wgpu::BindGroupLayoutEntry {
                binding: buffers.len() as u32,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty: wgpu::BufferBindingType::Storage { read_only },
                    has_dynamic_offset: false,
                    min_binding_size: None,
                },
                count: None,
            });
            outputs.extend((!read_only).then(|| buffer.clone()));
            buffers.push(buffer);
        }
        let layout = &device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &slots });
        let entries = &Vec::from_iter(
            (0..)
                .zip(&buffers)
                .map(|(binding, it)| wgpu::BindGroupEntry { binding, resource: it.as_entire_binding() }),
        );
        let shader = wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.text.into()),
        };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(layout)],
                immediate_size: immediates.len() as u32,
            })),
            // SAFETY: the caller's promise.
            module: &unsafe {
                device.create_shader_module_trusted(shader, wgpu::ShaderRuntimeChecks::unchecked())
            },
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });
        let timer = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        Ok(Self {
            pipeline,
            bind_group: device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
            immediates,
            blocks: source.blocks.map(|blocks| blocks as u32),
            zeroed: source.zeroed.iter().map(|&binding| buffers[binding].clone()).collect(),
            outputs,
            timer: device.create_query_set(&timer),
            ticks: gpu.buffer(16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            gpu,
        })
    }

    /// Times so many runs as a stream's events do: by the ends of two empty passes, after one untimed run.
    pub fn time(&self, repeats: u32) -> Result<Duration> {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        for (index, runs) in [(0, 1), (1, repeats)] {
            self.encode(&mut encoder, runs);
            let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                query_set: &self.timer,
                beginning_of_pass_write_index: None,
                end_of_pass_write_index: Some(index),
            });
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        }
        encoder.resolve_query_set(&self.timer, 0..2, &self.ticks, 0);
        let [start, end]: [u64; 2] =
            bytemuck::pod_read_unaligned(&self.gpu.read_after(encoder, &self.ticks)?);
        let period = f64::from(self.gpu.queue.get_timestamp_period());
        Ok(Duration::from_nanos((end.saturating_sub(start) as f64 * period) as u64))
    }

    /// The runs share a pass, unless buffers are zeroed between them.
    fn encode(&self, encoder: &mut wgpu::CommandEncoder, runs: u32) {
        let (passes, runs_a_pass) = if self.zeroed.is_empty() { (1, runs) } else { (runs, 1) };
        for _ in 0..passes {
            self.zeroed.iter().for_each(|buffer| encoder.clear_buffer(buffer, 0, None));
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &self.bind_group, &[]);
            pass.set_immediates(0, &self.immediates);
            (0..runs_a_pass).for_each(|_| pass.dispatch_workgroups(self.blocks[0], self.blocks[1], 1));
        }
    }

    /// Copies its outputs to ours, where the workload's check looks.
    pub fn hand_back(&self, device: &Device, arguments: Vec<Argument>) -> Result<()> {
        let ours = arguments.into_iter().filter_map(|argument| match argument {
            Argument::Output(ours) => Some(ours),
            _ => None,
        });
        ours.zip(&self.outputs).try_for_each(|(ours, output)| {
            let encoder = self.gpu.device.create_command_encoder(&Default::default());
            ours.write(device, &self.gpu.read_after(encoder, output)?)
        })
    }
}
