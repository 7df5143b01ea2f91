// Fourier transforms of 1,024 complex points, each by one block in shared memory, in radix 2.

const STAGES: u32 = 10;
const POINTS: u32 = 1u << STAGES;
const THREADS: u32 = 256;
const PI: f32 = 3.14159265;

@group(0) @binding(0) var<storage, read> signals: array<vec2f>;
@group(0) @binding(1) var<storage, read_write> spectra: array<vec2f>;

var<workgroup> points: array<vec2f, POINTS>;

fn rotated(z: vec2f, angle: f32) -> vec2f {
    let sine = sin(angle);
    let cosine = cos(angle);
    return vec2f(z.x * cosine - z.y * sine, z.x * sine + z.y * cosine);
}

// The loops have constant counts, so that the driver can unroll them.
@compute @workgroup_size(THREADS)
fn transform(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first = block.x * POINTS;
    for (var base = 0u; base < POINTS; base += THREADS) {
        let i = base + thread;
        points[reverseBits(i) >> (32 - STAGES)] = signals[first + i];
    }
    workgroupBarrier();
    for (var stage = 0u; stage < STAGES; stage++) {
        let half = 1u << stage;
        for (var base = 0u; base < POINTS / 2; base += THREADS) {
            let butterfly = base + thread;
            let k = butterfly & (half - 1);
            let i = ((butterfly >> stage) << (stage + 1)) + k;
            let even = points[i];
            let odd = rotated(points[i + half], -PI * f32(k) / f32(half));
            points[i] = even + odd;
            points[i + half] = even - odd;
        }
        workgroupBarrier();
    }
    for (var base = 0u; base < POINTS; base += THREADS) {
        spectra[first + base + thread] = points[base + thread];
    }
}
