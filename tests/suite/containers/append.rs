use isokern::prelude::*;
use isokern::{Reason, Result};

use super::{assert_fails, sorted};
use crate::support;

#[kernel]
fn keep_multiples(step: &[u32], count: u32, mut kept: Appender<'_, u32>) {
    let number = get_global_id(0) as u32;
    if number < count && number.is_multiple_of(step[0]) {
        kept.push(number);
    }
}

/// A vector may be a field of a struct of buffers.
#[device(host = SquaringBuffers)]
struct Squaring<'a> {
    numbers: Appended<'a, u32>,
    squares: Appender<'a, [u32; 2]>,
}

#[kernel]
fn square(work: &mut Squaring<'_>) {
    let i = get_global_id(0);
    if i < work.numbers.len() {
        work.squares.push([work.numbers[i], work.numbers[i].pow(2)]);
    }
}

fn squares_of_multiples(step: usize) -> Vec<[u32; 2]> {
    (0..5000).step_by(step).map(|number| [number, number * number]).collect()
}

#[isokern::test]
fn its_length_sizes_the_next_launch_of_a_graph(device: &Device) -> Result<()> {
    let mut step = device.upload(&[1])?;
    let mut work: SquaringBuffers = SquaringBuffers {
        numbers: AppendBuffer::new(device, 2500)?,
        squares: AppendBuffer::new(device, 2500)?,
    };
    let graph = device.capture(|stream| {
        work.numbers.clear(stream)?;
        work.squares.clear(stream)?;
        keep_multiples::launch(stream, Grid::covering(5000), &step, 5000, &mut work.numbers)?;
        square::launch(stream, work.numbers.grid(), &mut work)
    })?;
    for value in [2, 7, 1, 6000] {
        device.write(&mut step, &[value])?;
        graph.launch()?;
        if value == 1 {
            let message = "needs room for 5000 items, and has room for 2500";
            assert_fails(work.squares.to_vec(), Reason::KernelFault, message);
        } else {
            assert_eq!(sorted(&work.squares.to_vec()?), squares_of_multiples(value as usize));
        }
    }
    Ok(())
}

#[isokern::test]
fn an_overflow_says_how_much_room_was_needed(device: &Device) -> Result<()> {
    let (step, grid) = (device.upload(&[3])?, Grid::covering(100));
    let mut kept = AppendBuffer::new(device, 33)?;
    keep_multiples::launch(device, grid, &step, 100, &mut kept)?;
    assert_fails(kept.to_vec(), Reason::CapacityExceeded, "needs room for 34 items, and has room for 33");

    let mut kept = AppendBuffer::new(device, kept.needed()?)?;
    keep_multiples::launch(device, grid, &step, 100, &mut kept)?;
    assert!(sorted(&kept.to_vec()?).into_iter().eq((0..100).step_by(3)));
    device.fill(&mut kept.pushed_mut()?, 9)?;
    assert_eq!(kept.to_vec()?, [9; 34]);

    let mut work =
        SquaringBuffers { numbers: AppendBuffer::new(device, 0)?, squares: AppendBuffer::new(device, 9)? };
    keep_multiples::launch(device, grid, &step, 100, &mut work.numbers)?;
    square::launch(device, work.numbers.grid(), &mut work)?;
    let outcome = device.sync();
    let line = outcome.as_ref().err().and_then(|error| error.fault()).map_or(1, |fault| fault.line as usize);
    assert_fails(outcome, Reason::KernelFault, "needs room for 34 items, and has room for 0");
    let source = include_str!("append.rs").lines().nth(line - 1);
    assert_eq!(source.map(str::trim), Some("if i < work.numbers.len() {"));
    assert_fails(AppendBuffer::<u8>::new(device, 1 << 31), Reason::BufferTooLarge, "2^31");
    Ok(())
}

#[isokern::test]
fn later_launches_add_to_it_and_are_given_indices(device: &Device) -> Result<()> {
    #[kernel]
    fn push_ids(offset: u32, mut ids: Appender<'_, u32>, indices: &mut Global<u32>) {
        let id = offset + get_global_id(0) as u32;
        indices[id as usize] = ids.push(id).unwrap() as u32;
    }
    let (mut ids, mut indices) = (AppendBuffer::new(device, 200)?, device.uninit(128)?);
    for offset in [0, 64] {
        push_ids::launch(device, Grid::new(2, 32), offset, &mut ids, &mut indices)?;
    }
    let ids = ids.to_vec()?;
    assert!(indices.to_vec()?.iter().map(|&index| ids[index as usize]).eq(0..128));
    Ok(())
}

#[test]
fn compiles_for_cuda_and_hip() {
    [keep_multiples::kernel(), square::kernel()].into_iter().for_each(support::compiles);
}
