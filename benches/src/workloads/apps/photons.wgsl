// Photons scatter through a slab until they leave or are absorbed. Each collision is tallied by depth and radius.

const SEED: u32 = 1;
const TAU: f32 = 6.28318531;

struct Arguments {
    count: u32,
    thickness: f32,
    albedo: f32,
    cells_per_length: f32,
    rings: u32,
}

var<immediate> given: Arguments;
@group(0) @binding(0) var<storage, read_write> tallies: array<atomic<u32>>;
@group(0) @binding(1) var<storage, read_write> collisions: array<u32>;

// Philox4x32-10, with the draws of isokern's.
struct Philox {
    stream: u32,
    blocks: u32,
    left: u32,
    words: vec4u,
}

fn draw(rng: ptr<function, Philox>) -> f32 {
    if rng.left == 0 {
        var words = vec4u(rng.blocks, 0, rng.stream, 0);
        var key = vec2u(SEED, 0);
        for (var round = 0; round < 10; round++) {
            let first = u64(words.x) * 0xD2511F53lu;
            let second = u64(words.z) * 0xCD9E8D57lu;
            words = vec4u(u32(second >> 32) ^ words.y ^ key.x, u32(second), u32(first >> 32) ^ words.w ^ key.y, u32(first));
            key += vec2u(0x9E3779B9, 0xBB67AE85);
        }
        *rng = Philox(rng.stream, rng.blocks + 1, 4, words);
    }
    let word = rng.words.x;
    rng.words = vec4u(rng.words.yzw, 0);
    rng.left--;
    return f32(word >> 8) * 0x1p-24f;
}

fn any_direction(rng: ptr<function, Philox>) -> vec3f {
    let z = 2 * draw(rng) - 1;
    let angle = TAU * draw(rng);
    let across = sqrt(1 - z * z);
    return vec3f(across * cos(angle), across * sin(angle), z);
}

fn cell(at: vec3f) -> u32 {
    let ring = u32(length(at.xy) * given.cells_per_length);
    let layer = u32(at.z * given.cells_per_length);
    return layer * given.rings + min(ring, given.rings - 1);
}

fn follow(photon: u32) -> u32 {
    var rng = Philox(photon, 0, 0, vec4u());
    var at = vec3f();
    var heading = vec3f(0, 0, 1);
    var count = 0u;
    loop {
        at += heading * -log(1 - draw(&rng));
        if at.z < 0 || at.z >= given.thickness {
            break;
        }
        atomicAdd(&tallies[cell(at)], 1);
        count++;
        if draw(&rng) >= given.albedo {
            break;
        }
        heading = any_direction(&rng);
    }
    return count;
}

@compute @workgroup_size(256)
fn transport(@builtin(global_invocation_id) id: vec3u) {
    if id.x < given.count {
        collisions[id.x] = follow(id.x);
    }
}
