//! A weighted mean over 7 × 7 pixels of an image of bytes, whose edges are extended.

use isokern::prelude::*;
use rayon::prelude::*;

use crate::workloads::harness::*;

/// Width and height.
const SHAPES: Sizes<(usize, usize)> =
    Sizes { gpu: (8192, 4096), host: (2048, 1024), check: (256, 128), quick: (45, 19) };
const RADIUS: usize = 3;
const SPAN: usize = 2 * RADIUS + 1;

#[kernel]
fn convolve(
    width: usize,
    height: usize,
    total: u32,
    weights: &[u32],
    image: &[u8],
    blurred: &mut Global<u8>,
) {
    let (x, y) = (get_global_id(0), get_global_id(1));
    if x >= width || y >= height {
        return;
    }
    let mut sum = 0;
    for dy in 0..SPAN {
        let row = (y + dy).saturating_sub(RADIUS).min(height - 1);
        for dx in 0..SPAN {
            let column = (x + dx).saturating_sub(RADIUS).min(width - 1);
            sum += weights[dy * SPAN + dx] * image[row * width + column] as u32;
        }
    }
    blurred[y * width + x] = (sum / total) as u8;
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (width, height) = SHAPES.choose(setup, |(width, height)| width * height);
    // No pixel is black, so no mean is.
    let image = random(width * height, 1, |rng| rng.u8(1..));
    let weights = random(SPAN * SPAN, 2, |rng| rng.u32(1..16));
    let (total, grid) = (weights.iter().sum::<u32>(), covering_2d(width, height, [32, 8]));
    let is_right = |i: usize, found: u8| {
        let inside = |shifted: usize, len: usize| shifted.clamp(RADIUS, RADIUS + len - 1) - RADIUS;
        let pixel =
            |k| image[inside(i / width + k / SPAN, height) * width + inside(i % width + k % SPAN, width)];
        (0..SPAN * SPAN).map(|k| weights[k] * u32::from(pixel(k))).sum::<u32>() / total == u32::from(found)
    };
    Contest::new(
        (width, height, total, setup.input(&weights)?, setup.input(&image)?, setup.output(image.len(), 0)?),
        |device, (.., weights, image, blurred)| {
            convolve::launch(device, grid, width, height, total, weights, image, blurred)
        },
        |(.., blurred)| ensure_sample(&blurred.written()?, 1 << 15, is_right),
    )
    .rayon(|(width, height, total, weights, image, blurred)| {
        with_rayon(width, height, total, weights, image, blurred)
    })
    .wgsl(include_str!("convolution.wgsl"), [width.div_ceil(32), height.div_ceil(8)], &[])
    .size(format!("{width} × {height}"))
    .items(image.len(), "pixels")
    .measure(setup)
}

fn with_rayon(width: usize, height: usize, total: u32, weights: &[u32], image: &[u8], blurred: &mut [u8]) {
    par_for_each!(blurred.par_chunks_mut(width).enumerate(), |(y, blurred)| {
        let mut sums = vec![0; width];
        for (dy, weights) in weights.as_chunks::<SPAN>().0.iter().enumerate() {
            let row = &image[(y + dy).saturating_sub(RADIUS).min(height - 1) * width..][..width];
            let extended = [&[row[0]; RADIUS], row, &[row[width - 1]; RADIUS]].concat();
            for (dx, weight) in weights.iter().enumerate() {
                for (sum, &pixel) in sums.iter_mut().zip(&extended[dx..]) {
                    *sum += weight * u32::from(pixel);
                }
            }
        }
        for (pixel, sum) in blurred.iter_mut().zip(sums) {
            *pixel = (sum / total) as u8;
        }
    });
}
