//! A compiled shader.

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use isokern_compiler::back::{Binding, WGSL_SUBGROUPS};
use isokern_compiler::ir::MathMode;

use super::link::Link;
use super::pipeline_cache::with_cache;
use super::spirv;
use crate::backend::compile_stage;
use crate::{Reason, Result};

pub(super) struct Pipeline {
    /// Unique in the process.
    pub id: u64,
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    pub bindings: Vec<Binding>,
    pub tables: Option<wgpu::Buffer>,
    pub has_immediates: bool,
}

/// A shader, and how it takes its arguments.
#[derive(Clone, Copy)]
pub(super) struct Shader<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub entry: &'a str,
    pub bindings: &'a [Binding],
    pub tables: &'a [u8],
    pub argument_bytes: u32,
    pub has_immediates: bool,
    pub math: MathMode,
}

/// # Safety
/// As for [`Pipeline::new`].
unsafe fn module(link: &Link, Shader { name, text, math, .. }: Shader<'_>) -> wgpu::ShaderModule {
    let (device, label) = (&link.device, Some(name));
    let features = device.features();
    // naga has subgroups, and refuses the directive that asks for them.
    let text = &text.replacen(WGSL_SUBGROUPS, "", 1);
    // wgpu is left to say what is wrong with an invalid text.
    if features.contains(wgpu::Features::PASSTHROUGH_SHADERS)
        && let Some(words) = spirv::translate(text, features, &link.extras.float_controls, math)
    {
        let spirv = Some(words.into());
        let source = wgpu::ShaderModuleDescriptorPassthrough { label, spirv, ..Default::default() };
        // SAFETY: the caller's promise; and naga has validated the shader for this device.
        return unsafe { device.create_shader_module_passthrough(source) };
    }
    let source = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(text.into()) };
    // SAFETY: the caller's promise.
    unsafe { device.create_shader_module_trusted(source, wgpu::ShaderRuntimeChecks::unchecked()) }
}

impl Pipeline {
    /// # Safety
    /// The shader checks its own indices: wgpu adds no checks to it. It declares no other
    /// bindings than those listed.
    pub unsafe fn new(link: &Link, shader: Shader<'_>) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let Shader { name, text, entry, bindings, tables, argument_bytes, has_immediates, .. } = shader;
        let (device, label) = (&link.device, Some(name));
        let describe = |(binding, &kind)| {
            let is_arguments = kind == Binding::Arguments;
            let read_only =
                is_arguments || matches!(kind, Binding::Tables | Binding::Buffer { writable: false, .. });
            let ty = wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only },
                has_dynamic_offset: is_arguments,
                min_binding_size: NonZeroU64::new(argument_bytes.into()).filter(|_| is_arguments),
            };
            wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
        };
        let buffer = (!tables.is_empty()).then(|| link.storage(tables.len() as u64)).transpose()?;
        let entries: Vec<_> = (0..).zip(bindings).map(describe).collect();
        let build = || {
            // SAFETY: the caller's promise.
            let module = unsafe { module(link, shader) };
            let layout = device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
            let descriptor = wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    label,
                    bind_group_layouts: &[Some(&layout)],
                    immediate_size: if has_immediates { argument_bytes } else { 0 },
                })),
                module: &module,
                entry_point: Some(entry),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            };
            let pipeline = with_cache(device, text, |cache| {
                device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor { cache, ..descriptor })
            });
            Self {
                id: NEXT_ID.fetch_add(1, Relaxed),
                pipeline,
                layout,
                bindings: bindings.into(),
                tables: buffer
                    .map(|storage| storage.buffer)
                    .inspect(|buffer| link.queue.write_buffer(buffer, 0, tables)),
                has_immediates,
            }
        };
        #[cfg(any(windows, target_os = "linux"))]
        let build = || {
            super::vulkan::subgroups::with_width(
                link.extras.subgroup_width.filter(|_| text.contains(WGSL_SUBGROUPS)),
                build,
            )
        };
        compile_stage(name, || {
            Ok(link.call(format_args!("compile kernel `{name}`"), Reason::CompileFailed, build))
        })?
    }
}
