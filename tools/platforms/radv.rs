//! AMD's Vulkan compiler, with no card. wgpu cannot open the device that RADV then offers, so this drives Vulkan itself.

use std::ffi::CStr;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ash::vk;

const SPIRV_MAGIC: [u8; 4] = 0x0723_0203_u32.to_ne_bytes();
/// What the disk cache puts after an entry.
const CHECKSUM_BYTES: usize = 16;
/// A layout may offer more than a shader uses, so one serves all.
const BINDINGS: u32 = 64;

pub fn compile_all(cache: &Path) -> Result<()> {
    let compiler = Compiler::open()?;
    let mut count = 0;
    for file in fs::read_dir(cache)? {
        let entry = fs::read(file?.path())?;
        if entry.starts_with(&SPIRV_MAGIC) {
            compiler.compile(&entry[..entry.len() - CHECKSUM_BYTES])?;
            count += 1;
        }
    }
    println!("{count} pipelines were created");
    ensure!(2 * count > isokern_kernels::bundled().len(), "the cache lacks most of the bundled kernels");
    Ok(())
}

/// The process ends soon, so nothing is destroyed.
struct Compiler {
    _loader: ash::Entry,
    device: ash::Device,
    layout: vk::PipelineLayout,
}

impl Compiler {
    fn open() -> Result<Self> {
        // SAFETY: each call gets handles from those before it, and descriptions that outlive it.
        unsafe {
            let loader = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let instance = loader
                .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let card = *instance.enumerate_physical_devices()?.first().context("Vulkan has no device")?;
            let properties = instance.get_physical_device_properties(card);
            let name = properties.device_name_as_c_str()?.to_string_lossy();
            println!("{name}");
            ensure!(name.contains("RADV"), "the driver is not RADV");

            let mut later_features = vk::PhysicalDeviceVulkan12Features::default();
            let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut later_features);
            instance.get_physical_device_features2(card, &mut features);
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let description =
                vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
            let device = instance.create_device(card, &description, None)?;

            let stage = vk::ShaderStageFlags::COMPUTE;
            let buffer = vk::DescriptorSetLayoutBinding::default()
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .descriptor_count(1)
                .stage_flags(stage);
            let bindings = Vec::from_iter((0..BINDINGS).map(|number| buffer.binding(number)));
            let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let sets = [device.create_descriptor_set_layout(&set, None)?];
            let immediates = [vk::PushConstantRange::default()
                .stage_flags(stage)
                .size(properties.limits.max_push_constants_size)];
            let layout =
                vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&immediates);
            Ok(Self { layout: device.create_pipeline_layout(&layout, None)?, device, _loader: loader })
        }
    }

    fn compile(&self, spirv: &[u8]) -> Result<()> {
        let words = Vec::from_iter(spirv.as_chunks().0.iter().copied().map(u32::from_ne_bytes));
        let name = entry_point(spirv, &words).context("a shader has no entry point")?;
        // SAFETY: naga wrote the shader, and the layout has all that it binds.
        let outcome = unsafe {
            let module = self
                .device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(name);
            let pipeline = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
            self.device.create_compute_pipelines(vk::PipelineCache::null(), &[pipeline], None)
        };
        outcome.map(drop).map_err(|(_, error)| error).with_context(|| format!("RADV refuses {name:?}"))
    }
}

/// The name in `OpEntryPoint`, which follows three words.
fn entry_point<'a>(spirv: &'a [u8], words: &[u32]) -> Option<&'a CStr> {
    const HEADER_WORDS: usize = 5;
    const ENTRY_POINT: u32 = 15;
    let mut at = HEADER_WORDS;
    // An instruction's first word holds its length and its opcode.
    while words.get(at)? & 0xffff != ENTRY_POINT {
        at += (words[at] >> 16).max(1) as usize;
    }
    CStr::from_bytes_until_nul(spirv.get(4 * (at + 3)..)?).ok()
}
