//! Random graphs and matrices in compressed sparse rows.

use std::ops::Range;

use crate::workloads::harness::*;

/// Where the entries of a square matrix are, or the edges of a directed graph.
pub struct Pattern {
    pub starts: Vec<u32>,
    pub columns: Vec<u32>,
}

impl Pattern {
    /// A row has from half to one and a half times `mean` entries, in a `band` of columns near the diagonal.
    pub fn random(rows: usize, mean: usize, band: usize) -> Self {
        let mut starts = vec![0];
        for length in random(rows, 1, |rng| rng.usize(mean / 2..=mean + mean / 2)) {
            starts.push(starts[starts.len() - 1] + length as u32);
        }
        let columns = random_at(starts[rows] as usize, 2, |entry, rng| {
            ((entry / mean + (rng.f64() * band as f64) as usize) % rows) as u32
        });
        Self { starts, columns }
    }

    pub fn entries(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }
}

/// A banded matrix, and a vector to multiply by it.
pub struct Product {
    pub pattern: Pattern,
    pub values: Vec<f32>,
    pub x: Vec<f32>,
}

impl Product {
    pub fn random(rows: usize, mean: usize) -> Self {
        let pattern = Pattern::random(rows, mean, 1 << 16);
        Self { values: random(pattern.columns.len(), 3, signed), x: random(rows, 4, signed), pattern }
    }

    pub fn check(&self, y: &[f32]) -> Result<()> {
        let Self { pattern, values, x } = self;
        let term = |j: usize| f64::from(values[j]) * f64::from(x[pattern.columns[j] as usize]);
        ensure_sample(y, 1 << 14, |row, found| {
            is_near(found, pattern.entries(row).map(term).sum::<f64>(), 1e-4)
        })
    }
}
