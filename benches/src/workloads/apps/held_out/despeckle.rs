//! One step of speckle-reducing anisotropic diffusion, which smooths an image but for its edges.

use isokern::prelude::*;
use rayon::prelude::*;

use crate::workloads::harness::*;

/// Width and height.
const SHAPES: Sizes<(usize, usize)> =
    Sizes { gpu: (8192, 4096), host: (2048, 1024), check: (256, 128), quick: (45, 19) };
/// The variance of the speckle, over the square of the mean.
const NOISE: f32 = 0.05;
const RATE: f32 = 0.125;

/// A pixel and the four next to it. Beyond an edge, that is the pixel itself.
#[device]
struct Cross {
    here: f32,
    north: f32,
    south: f32,
    west: f32,
    east: f32,
}

#[device]
impl Cross {
    fn read(image: &[f32], width: usize, height: usize, x: usize, y: usize) -> Self {
        Self {
            here: image[y * width + x],
            north: image[y.saturating_sub(1) * width + x],
            south: image[(y + 1).min(height - 1) * width + x],
            west: image[y * width + x.saturating_sub(1)],
            east: image[y * width + (x + 1).min(width - 1)],
        }
    }

    fn differences(&self) -> [f32; 4] {
        [self.north - self.here, self.south - self.here, self.west - self.here, self.east - self.here]
    }

    /// Near 1 where the image varies no more than speckle does, and near 0 at an edge.
    fn conductance(&self, noise: f32) -> f32 {
        let [n, s, w, e] = self.differences();
        let gradient = (n * n + s * s + w * w + e * e) / (self.here * self.here);
        let laplacian = (n + s + w + e) / self.here;
        let mean = 1.0 + 0.25 * laplacian;
        let variation = (0.5 * gradient - 0.0625 * laplacian * laplacian) / (mean * mean);
        (1.0 / (1.0 + (variation - noise) / (noise * (1.0 + noise)))).clamp(0.0, 1.0)
    }
}

#[kernel]
fn survey(width: usize, height: usize, noise: f32, image: &[f32], conductances: &mut Global<f32>) {
    let (x, y) = (get_global_id(0), get_global_id(1));
    if x < width && y < height {
        conductances[y * width + x] = Cross::read(image, width, height, x, y).conductance(noise);
    }
}

#[kernel]
fn diffuse(
    width: usize,
    height: usize,
    rate: f32,
    image: &[f32],
    conductances: &[f32],
    smooth: &mut Global<f32>,
) {
    let (x, y) = (get_global_id(0), get_global_id(1));
    if x < width && y < height {
        let (pixel, c) =
            (Cross::read(image, width, height, x, y), Cross::read(conductances, width, height, x, y));
        let [n, s, w, e] = pixel.differences();
        smooth[y * width + x] = pixel.here + rate * (c.here * (n + w) + c.south * s + c.east * e);
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (width, height) = SHAPES.choose(setup, |(width, height)| width * height * size_of::<f32>());
    let (len, grid) = (width * height, covering_2d(width, height, [32, 8]));
    let image = random(len, 1, |rng| 0.5 + rng.f32());
    let is_right = |i: usize, found| {
        let at = |x: usize, y: usize| Cross::read(&image, width, height, x.min(width - 1), y.min(height - 1));
        let (x, y, c) = (i % width, i / width, |x, y| at(x, y).conductance(NOISE));
        let [n, s, w, e] = at(x, y).differences();
        is_near(found, image[i] + RATE * (c(x, y) * (n + w) + c(x, y + 1) * s + c(x + 1, y) * e), 1e-5)
    };
    let (conductances, smooth) = (setup.output(len, f32::NAN)?, setup.output(len, f32::NAN)?);
    Contest::new(
        (width, height, NOISE, RATE, setup.input(&image)?, conductances, smooth),
        |device, (.., image, conductances, smooth)| {
            survey::launch(device, grid, width, height, NOISE, image, conductances)?;
            diffuse::launch(device, grid, width, height, RATE, image, conductances, smooth)
        },
        |(.., smooth)| ensure_sample(&smooth.written()?, 1 << 16, is_right),
    )
    .rayon(|(width, height, noise, rate, image, conductances, smooth)| {
        par_for_each!(conductances.par_chunks_mut(width).enumerate(), |(y, row)| {
            for (x, conductance) in row.iter_mut().enumerate() {
                *conductance = Cross::read(image, width, height, x, y).conductance(noise);
            }
        });
        let conductances = &*conductances;
        par_for_each!(smooth.par_chunks_mut(width).enumerate(), |(y, row)| {
            for (x, smooth) in row.iter_mut().enumerate() {
                let pixel = Cross::read(image, width, height, x, y);
                let ([n, s, w, e], c) = (pixel.differences(), Cross::read(conductances, width, height, x, y));
                *smooth = pixel.here + rate * (c.here * (n + w) + c.south * s + c.east * e);
            }
        });
    })
    .size(format!("{width} × {height}"))
    .items(len, "pixels")
    .measure(setup)
}
