//! Draws balls that melt into each other and into a floor, by marching rays through their distance field.

use isokern::prelude::*;

use crate::workloads::apps::vectors::dot;
use crate::workloads::harness::*;

/// Width, height and balls.
const SCENES: Sizes<[usize; 3]> =
    Sizes { gpu: [2048, 1024, 16], host: [256, 128, 16], check: [64, 32, 8], quick: [21, 11, 3] };
const MOST_STEPS: usize = 96;
const TOUCHING: f32 = 1e-3;
const HORIZON: f32 = 20.0;
const BLEND: f32 = 0.4;
const SKY: f32 = 0.05;

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Ball {
    centre: float3,
    radius: f32,
}

#[device]
fn unit(v: float3) -> float3 {
    v / dot(v, v).sqrt()
}

#[device]
fn smooth_min(a: f32, b: f32) -> f32 {
    let overlap = (BLEND - (a - b).abs()).max(0.0);
    a.min(b) - overlap * overlap * (0.25 / BLEND)
}

/// How far the nearest surface is, at least.
#[device]
fn clearance(balls: &[Ball], at: float3) -> f32 {
    let mut nearest = at.y + 1.0;
    for ball in balls {
        let apart = at - ball.centre;
        nearest = smooth_min(nearest, dot(apart, apart).sqrt() - ball.radius);
    }
    nearest
}

#[device]
fn normal(balls: &[Ball], at: float3) -> float3 {
    let slope = |step: float3| clearance(balls, at + step) - clearance(balls, at - step);
    unit(float3(slope(float3(0.01, 0.0, 0.0)), slope(float3(0.0, 0.01, 0.0)), slope(float3(0.0, 0.0, 0.01))))
}

/// The eye is at the origin, and looks along z.
#[device]
fn brightness(balls: &[Ball], x: usize, y: usize, width: usize, height: usize) -> f32 {
    let ray = unit(float3(x as f32 - 0.5 * width as f32, 0.5 * height as f32 - y as f32, height as f32));
    let mut depth = 0.0;
    for _ in 0..MOST_STEPS {
        let step = clearance(balls, ray * depth);
        if step < TOUCHING {
            return 0.2 + 0.8 * dot(normal(balls, ray * depth), float3(0.48, 0.64, -0.6)).max(0.0);
        }
        depth += step;
        if depth > HORIZON {
            break;
        }
    }
    SKY
}

#[kernel]
fn render(width: usize, height: usize, balls: &[Ball], image: &mut Global<f32>) {
    let (x, y) = (get_global_id(0), get_global_id(1));
    if x < width && y < height {
        image[y * width + x] = brightness(balls, x, y, width, height);
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let [width, height, count] = SCENES.choose(setup, |[width, height, _]| width * height * size_of::<f32>());
    let balls = random(count, 1, |rng| Ball {
        centre: float3(3.0 * signed(rng), 0.3 + signed(rng), 5.0 + signed(rng)),
        radius: 0.4 + 0.5 * rng.f32(),
    });
    let is_right = |i, found| is_near(found, brightness(&balls, i % width, i / width, width, height), 2e-3);
    let grid = covering_2d(width, height, [16, 16]);
    Contest::new(
        (width, height, count, setup.input(&balls)?, setup.output(width * height, f32::NAN)?),
        |device, (.., balls, image)| render::launch(device, grid, width, height, balls, image),
        |(.., image)| ensure_most(&image.written()?, 4096, is_right),
    )
    .rayon(|(width, height, _, balls, image)| {
        par_fill!(image, |i| brightness(balls, i % width, i / width, width, height))
    })
    .size(format!("{width} × {height}, {count} balls"))
    .items(width * height, "rays")
    .measure(setup)
}
