//! The passes keep a kernel's meaning: the interpreter runs it before and after them.

mod arithmetic;
mod control;
mod endless;
mod factors;
mod generator;
mod loads;
mod negations;
mod quirks;
mod reports;
mod stores;
mod swaps;

use std::ops::Range;

use super::rewrite::Shorthand;
use crate::back::{Dialect, Features, Quirks, Target, records};
use crate::interpreter::{Memory, Program, Settings};
use crate::ir::{
    Access, BufferParameter, Builder, Builtin, Event, Kernel, Location, Operand, ParameterKind, Region,
    RegionId, Signature, Site, SiteId, Space,
};
use crate::report::Outcome;

const SITE: SiteId = SiteId(0);
/// Small blocks have several warps of this width.
const WARP_SIZE: u32 = 4;

fn start() -> Builder {
    let mut b = Builder::new(Kernel { name: "test", ..Kernel::default() });
    add_site(&mut b, Event::None);
    b
}

fn add_site(b: &mut Builder, event: Event) -> SiteId {
    let location = Location { file: "test.rs", line: b.kernel.sites.len() as u32 };
    b.kernel.add_site(Site { location, function: "test", event })
}

fn add_buffer(kernel: &mut Kernel, size: u64) -> RegionId {
    let space = Space::Buffer(kernel.signature.buffers().count() as u32);
    let buffer = BufferParameter { access: Access::Write, element_size: size };
    kernel.signature.push("buffer", "", ParameterKind::Buffer(buffer));
    kernel.add_region(Region::new("buffer", space, size, size))
}

fn global_id(b: &mut Builder) -> Operand {
    let [group, size, id] =
        [Builtin::GroupId(0), Builtin::LocalSize(0), Builtin::LocalId(0)].map(|x| b.builtin(x));
    let first = b.mul(group, size);
    b.add(first, id)
}

/// With the quirks of NVIDIA's drivers, and for WGSL also lavapipe's rounding.
fn target(dialect: Dialect, features: Features, threads: u32) -> Target {
    let quirks = match dialect {
        Dialect::Cuda => Quirks::cuda(),
        Dialect::Hip => Quirks::hip(),
        Dialect::Wgsl => Quirks { misrounds_f64: true, ..Quirks::default() }.with_nvidia_shaders(),
    };
    Target {
        dialect,
        block: [threads, 1, 1],
        min_blocks: None,
        warp_size: 32,
        features,
        quirks,
        repairs: &[],
        aligned: true,
        coarsening: None,
        dispatch: if dialect == Dialect::Wgsl { crate::back::Dispatch::WGSL } else { Default::default() },
    }
}

fn interpret(kernel: Kernel, blocks: u32, threads: u32, buffers: &mut [Vec<u8>]) -> Outcome {
    interpret_as(kernel, blocks, None, threads, buffers)
}

/// `coarsening` is that of a kernel which has been through the passes. Every thread must attend its meetings.
fn interpret_as(
    kernel: Kernel,
    blocks: u32,
    coarsening: Option<u32>,
    threads: u32,
    buffers: &mut [Vec<u8>],
) -> Outcome {
    let mut arguments = vec![0; kernel.signature.size() as usize];
    arguments[Signature::LAUNCH_SERIAL as usize] = 1;
    arguments[Signature::NUM_GROUPS as usize] = blocks as u8;
    let mut memory: Vec<_> = buffers.iter_mut().map(|bytes| Memory::Write { bytes, written: None }).collect();
    let launched = [blocks.div_ceil(coarsening.unwrap_or(1)), 1, 1];
    let settings =
        Settings { warp_size: WARP_SIZE, needs_everyone: coarsening.is_some(), ..Settings::default() };
    Program::new(kernel).run(&settings, launched, [threads, 1, 1], &arguments, &mut memory)
}

/// Interprets what the passes make of a kernel, and decodes what that leaves in the record buffer.
fn interpret_legal(
    kernel: Kernel,
    target: &Target,
    blocks: u32,
    buffers: &mut Vec<Vec<u8>>,
) -> (Kernel, Outcome) {
    let super::Legal { kernel: mut legal, coarsening, .. } = super::run(kernel, target).unwrap();
    for size in [records::BYTES, 4] {
        add_buffer(&mut legal, 4);
        buffers.push(vec![0; size as usize]);
    }
    let finding = interpret_as(legal.clone(), blocks, Some(coarsening), target.block[0], buffers).fault;
    assert_eq!(finding.map(|finding| finding.text()), None);

    let bytes = buffers.split_off(buffers.len() - 2).swap_remove(0);
    let outcome = decode(&bytes, &legal).pop().map(|(_, outcome)| outcome).unwrap_or_default();
    (legal, outcome)
}

fn decode(bytes: &[u8], legal: &Kernel) -> Vec<(records::Launch, Outcome)> {
    let download = |range: Range<u64>| Ok::<_, ()>(bytes[range.start as usize..range.end as usize].to_vec());
    records::Contents::fetch(download).unwrap().decode(|_| Some(&legal.sites))
}
