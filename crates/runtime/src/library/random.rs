//! Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (SC11).

use super::hardware::mul_high;
use crate::{DeviceType, device};

const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
const ROUNDS: u32 = 10;

/// A random generator that needs no setup and no memory. Its integers and uniform draws are the
/// same on every backend and on the host; in `strict` mode its normal draws are too.
///
/// ```
/// use isokern::prelude::*;
///
/// #[kernel]
/// fn smear(seed: u64, x: &mut Global<f32>) {
///     let i = get_global_id(0);
///     let mut random = Philox::new(seed, i as u64);
///     if i < x.len() {
///         x[i] += 0.1 * random.normal();
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, DeviceType)]
#[repr(C)]
pub struct Philox {
    key: [u32; 2],
    /// The next block's number, then the stream's.
    counter: [u32; 4],
    /// The first `left` are still to be drawn.
    words: [u32; 4],
    left: u32,
}

#[device(__builtin)]
impl Philox {
    /// The start of one of a seed's independent streams. Give each thread a stream of its own.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self {
            key: [seed as u32, (seed >> 32) as u32],
            counter: [0, 0, stream as u32, (stream >> 32) as u32],
            words: [0; 4],
            left: 0,
        }
    }

    /// The Philox4x32-10 function itself: four random words for each counter and key.
    pub fn block(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
        let ([mut a, mut b, mut c, mut d], [mut low_key, mut high_key]) = (counter, key);
        for _ in 0..ROUNDS {
            (a, b, c, d) = (
                mul_high(MULTIPLIERS[1], c) ^ b ^ low_key,
                MULTIPLIERS[1].wrapping_mul(c),
                mul_high(MULTIPLIERS[0], a) ^ d ^ high_key,
                MULTIPLIERS[0].wrapping_mul(a),
            );
            (low_key, high_key) = (low_key.wrapping_add(KEY_STEPS[0]), high_key.wrapping_add(KEY_STEPS[1]));
        }
        [a, b, c, d]
    }

    /// Moves on as if [`next_u32`](Self::next_u32) had been called `draws` times, in constant time.
    pub fn advance(&mut self, draws: u64) {
        let buffered = draws.min(self.left as u64);
        self.skip_blocks((draws - buffered) / 4);
        for _ in 0..buffered + (draws - buffered) % 4 {
            self.next_u32();
        }
    }

    fn skip_blocks(&mut self, blocks: u64) {
        let number = (self.counter[0] as u64 | (self.counter[1] as u64) << 32).wrapping_add(blocks);
        (self.counter[0], self.counter[1]) = (number as u32, (number >> 32) as u32);
    }

    /// 32 random bits.
    pub fn next_u32(&mut self) -> u32 {
        if self.left == 0 {
            (self.words, self.left) = (Self::block(self.counter, self.key), 4);
            self.skip_blocks(1);
        }
        // Shifting the words along, unlike indexing them, keeps them in registers.
        let [word, second, third, fourth] = self.words;
        (self.words, self.left) = ([second, third, fourth, 0], self.left - 1);
        word
    }

    /// 64 random bits, from two words.
    pub fn next_u64(&mut self) -> u64 {
        let low = self.next_u32();
        low as u64 | (self.next_u32() as u64) << 32
    }

    /// A multiple of 2⁻²⁴ in `0.0..1.0`, from one word.
    pub fn uniform(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 * (f32::EPSILON * 0.5)
    }

    /// A multiple of 2⁻⁵³ in `0.0..1.0`, from two words.
    pub fn uniform_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 * (f64::EPSILON * 0.5)
    }

    /// A draw from the standard normal distribution, from two words.
    pub fn normal(&mut self) -> f32 {
        self.normal_pair().0
    }

    /// Two independent normal draws for the price of one, by the Box–Muller transform.
    pub fn normal_pair(&mut self) -> (f32, f32) {
        let radius = (-2.0 * (1.0 - self.uniform()).ln()).sqrt();
        let angle = std::f32::consts::TAU * self.uniform();
        (radius * angle.cos(), radius * angle.sin())
    }

    /// A draw from the standard normal distribution, from four words.
    pub fn normal_f64(&mut self) -> f64 {
        let radius = (-2.0 * (1.0 - self.uniform_f64()).ln()).sqrt();
        radius * (std::f64::consts::TAU * self.uniform_f64()).cos()
    }
}
