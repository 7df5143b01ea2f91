//! A small generator of random numbers, so that a seed means the same program in every version.

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        bits ^ bits >> 31
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.next() % count as u64) as usize
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Mostly small, or close to where some integer type ends.
    pub fn integer(&mut self) -> u64 {
        let near = (self.below(5) as u64).wrapping_sub(2);
        match self.below(8) {
            0..=2 => self.below(10) as u64,
            3 => (self.below(10) as u64).wrapping_neg(),
            4 => (1_u64 << self.pick(&[7, 8, 15, 16, 24, 31, 32, 53, 63])).wrapping_add(near),
            5 => self.next() >> self.below(64),
            _ => self.next(),
        }
    }

    /// Mostly of everyday size, since arithmetic on extremes soon leaves nothing but NaN.
    pub fn float(&mut self) -> f64 {
        let fraction = (self.next() >> 11) as f64 / (1_u64 << 53) as f64;
        let magnitude = match self.below(16) {
            0 => self.pick(&[0.0, 0.0, f64::INFINITY, f64::NAN, f32::MAX.into(), f64::MAX, 1e-40, 1e-310]),
            1 | 2 => self.integer() as f64,
            3 => fraction * 2_f64.powi(self.below(120) as i32 - 50),
            4..=7 => self.below(20) as f64 / 2.0,
            _ => fraction * self.pick(&[1.0, 4.0, 300.0]),
        };
        magnitude * self.pick(&[1.0, 1.0, -1.0])
    }
}
