use isokern::Result;
use isokern::prelude::*;

use super::{bits, name, seeded, strict_devices};
use crate::support::devices;

/// Counter, key and result, from `kat_vectors` of Random123.
const KNOWN_ANSWERS: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    ([0; 4], [0; 2], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
    ([!0; 4], [!0; 2], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
    (
        [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
        [0xa4093822, 0x299f31d0],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ),
];

#[test]
fn gives_the_published_answers() -> Result<()> {
    #[kernel]
    fn answer(counter: [u32; 4], key: [u32; 2], output: &mut Global<[u32; 4]>) {
        output[0] = Philox::block(counter, key);
    }
    for (counter, key, expected) in KNOWN_ANSWERS {
        assert_eq!(Philox::block(counter, key), expected);
        for device in devices() {
            let mut output = device.uninit(1)?;
            answer::launch(&device, Grid::new(1, 1), counter, key, &mut output)?;
            assert_eq!(output.to_vec()?, [expected], "{device}");
        }
    }
    Ok(())
}

#[device]
fn draws(stream: u64) -> [u32; 4] {
    let mut random = Philox::new(0x1234_5678_9ABC_DEF0, stream << 31);
    let first = random.next_u32();
    random.advance(stream * 0x1_0000_0001);
    [first, (random.next_u64() >> 20) as u32, random.uniform().to_bits(), random.next_u32()]
}

#[test]
fn every_device_draws_the_same() -> Result<()> {
    #[kernel]
    fn draw(words: &mut Global<[u32; 4]>, normals: &mut Global<f32>) {
        let i = get_global_id(0);
        words[i] = draws(i as u64);
        normals[i] = Philox::new(7, i as u64).normal();
    }
    let mut first = None;
    for device in strict_devices() {
        let (mut words, mut normals) = (device.uninit(64)?, device.uninit(64)?);
        draw::launch(&device, Grid::new(2, 32), &mut words, &mut normals)?;
        assert_eq!(words.to_vec()?, (0..64).map(draws).collect::<Vec<_>>(), "{}", name(&device));
        let normals = normals.to_vec()?;
        assert!((0..).zip(&normals).all(|(i, found)| (found - Philox::new(7, i).normal()).abs() < 1e-5));
        assert_eq!(*first.get_or_insert(bits(&normals)), bits(&normals), "{}", name(&device));
    }
    Ok(())
}

#[test]
fn advancing_equals_drawing() {
    let mut random = Philox::new(1, 2);
    let words: Vec<u32> = (0..32).map(|_| random.next_u32()).collect();
    assert_eq!(words[4..8], Philox::block([1, 0, 2, 0], [1, 0]));
    for (first, second) in (0..6).flat_map(|first| (0..20).map(move |second| (first, second))) {
        let mut random = Philox::new(1, 2);
        random.advance(first);
        random.advance(second);
        assert_eq!(random.next_u32(), words[(first + second) as usize]);
    }
}

#[test]
fn draws_have_the_moments_of_their_distributions() {
    const UNIFORM: [f64; 3] = [0.5, 1.0 / 3.0, 0.2];
    const NORMAL: [f64; 3] = [0.0, 1.0, 3.0];
    let has_moments = |draw: fn(&mut Philox) -> f64, expected: [f64; 3]| {
        let sample = seeded(1, 40_000, draw);
        [1, 2, 4].into_iter().zip(expected).all(|(power, expected)| {
            let moment = |power| sample.iter().map(|x| x.powi(power)).sum::<f64>() / sample.len() as f64;
            let error = ((moment(2 * power) - expected * expected) / sample.len() as f64).sqrt();
            (moment(power) - expected).abs() < 4.0 * error
        })
    };
    assert!(has_moments(|random| random.uniform().into(), UNIFORM));
    assert!(has_moments(Philox::uniform_f64, UNIFORM));
    assert!(has_moments(|random| random.normal().into(), NORMAL));
    assert!(has_moments(|random| random.normal_pair().1.into(), NORMAL));
    assert!(has_moments(Philox::normal_f64, NORMAL));
}
