use isokern::prelude::*;
use isokern::{Philox, Reason, Result};

use super::assert_fails;
use crate::support;

const ROOM: usize = 6;
const STEPS: usize = 24;

#[kernel]
fn play(games: &[[u32; STEPS]], vectors: &mut Global<ArrayVec<u32, ROOM>>, taken: &mut Global<u32>) {
    let (mut items, mut sum) = (ArrayVec::default(), 0);
    for step in games[get_global_id(0)] {
        let index = step as usize / 16 % (items.len() + 1);
        match step % 16 {
            0..6 => sum += items.try_push(step).err().unwrap_or(0),
            6..9 if !items.is_full() => items.insert(index, step),
            9 if index < items.len() => sum += items.remove(index),
            10 => sum += items.pop().unwrap_or(1),
            11 => items.truncate(index + 2),
            12 => items.sort(),
            13 if index < items.len() => items[index] += 1,
            14 if index == 5 => items.clear(),
            _ => {}
        }
    }
    for item in &items {
        sum += *item;
    }
    (vectors[get_global_id(0)], taken[get_global_id(0)]) = (items, sum);
}

fn play_with_std(game: [u32; STEPS]) -> (Vec<u32>, u32) {
    let (mut items, mut sum) = (Vec::new(), 0);
    for step in game {
        let index = step as usize / 16 % (items.len() + 1);
        match step % 16 {
            0..6 if items.len() == ROOM => sum += step,
            0..6 => items.push(step),
            6..9 if items.len() < ROOM => items.insert(index, step),
            9 if index < items.len() => sum += items.remove(index),
            10 => sum += items.pop().unwrap_or(1),
            11 => items.truncate(index + 2),
            12 => items.sort(),
            13 if index < items.len() => items[index] += 1,
            14 if index == 5 => items.clear(),
            _ => {}
        }
    }
    sum += items.iter().sum::<u32>();
    (items, sum)
}

#[isokern::test]
fn acts_as_a_vec_does(device: &Device) -> Result<()> {
    let mut random = Philox::new(1, 2);
    let games = Vec::from_iter((0..128).map(|_| std::array::from_fn(|_| random.next_u32() % 10_000)));
    let (mut vectors, mut taken) = (device.uninit(128)?, device.uninit(128)?);
    play::launch(device, Grid::new(2, 64), &device.upload(&games)?, &mut vectors, &mut taken)?;
    for ((game, vector), sum) in games.into_iter().zip(vectors.to_vec()?).zip(taken.to_vec()?) {
        assert_eq!((vector.to_vec(), sum), play_with_std(game));
    }
    Ok(())
}

#[isokern::test]
fn holds_local_types_and_compares_by_its_items(device: &Device) -> Result<()> {
    #[kernel]
    fn compare(out: &mut Global<bool>) {
        let (mut a, i) = (ArrayVec::<(usize, Option<f32>), 3>::new(), get_global_id(0));
        a.push((i, Some(1.0)));
        let mut b = a;
        b.push((7, None));
        b.truncate(i);
        out[i] = a == b;
    }
    let mut out = device.uninit(3)?;
    compare::launch(device, Grid::new(1, 3), &mut out)?;
    assert_eq!(out.to_vec()?, [false, true, false]);
    Ok(())
}

#[isokern::test]
fn faults_past_its_length_and_its_room(device: &Device) -> Result<()> {
    #[kernel]
    fn push_and_read(count: u32, out: &mut Global<u32>) {
        let mut items = ArrayVec::<u32, 3>::new();
        for i in 0..count {
            items.push(i);
        }
        out[0] = items[2];
    }
    let run = |count| {
        push_and_read::launch(device, Grid::new(1, 1), count, &mut device.zeros(1)?).and(device.sync())
    };
    run(3)?;
    assert_fails(run(2), Reason::KernelFault, "out of bounds");
    assert_eq!(run(4).unwrap_err().fault().unwrap().file, file!());
    assert_fails(run(4), Reason::KernelFault, "needs room for 4 items, and has room for 3");
    Ok(())
}

#[test]
fn compiles_for_cuda_and_hip() {
    support::compiles(play::kernel());
}
