// A weighted mean over 7 x 7 pixels of an image of bytes, whose edges are extended.

const RADIUS: i32 = 3;
const SPAN: i32 = 2 * RADIUS + 1;
const COLUMNS: u32 = 32;
const ROWS: u32 = 8;

struct Arguments {
    width: u32,
    height: u32,
    total: u32,
}

var<immediate> given: Arguments;
@group(0) @binding(0) var<storage, read> weights: array<u32, SPAN * SPAN>;
// WGSL has no bytes, so a word holds four pixels.
@group(0) @binding(1) var<storage, read> image: array<u32>;
@group(0) @binding(2) var<storage, read_write> blurred: array<atomic<u32>>;

var<workgroup> means: array<u32, COLUMNS * ROWS>;

fn mean(at: vec2i) -> u32 {
    var sum = 0u;
    for (var dy = 0; dy < SPAN; dy++) {
        let row = u32(clamp(at.y + dy - RADIUS, 0, i32(given.height) - 1));
        for (var dx = 0; dx < SPAN; dx++) {
            let i = row * given.width + u32(clamp(at.x + dx - RADIUS, 0, i32(given.width) - 1));
            sum += weights[dy * SPAN + dx] * ((image[i >> 2] >> (8 * (i & 3))) & 0xFF);
        }
    }
    return sum / given.total;
}

@compute @workgroup_size(COLUMNS, ROWS)
fn convolve(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let own = mean(vec2i(id.xy));
    means[thread] = own;
    workgroupBarrier();
    if id.x >= given.width || id.y >= given.height {
        return;
    }
    let i = id.y * given.width + id.x;
    let byte = i & 3;
    let column = thread & (COLUMNS - 1);
    // One thread stores a word that lies within a row of the block. Only the others need atomics.
    if column < byte || column - byte + 4 > COLUMNS || id.x - byte + 4 > given.width {
        atomicAnd(&blurred[i >> 2], ~(0xFFu << (8 * byte)));
        atomicOr(&blurred[i >> 2], own << (8 * byte));
    } else if byte == 0 {
        atomicStore(&blurred[i >> 2], own | (means[thread + 1] << 8) | (means[thread + 2] << 16) | (means[thread + 3] << 24));
    }
}
