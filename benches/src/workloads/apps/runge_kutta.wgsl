// Charged tracks and their Jacobians cross the map of a magnetic field, by fourth-order Runge-Kutta steps in z.

struct Track {
    state: vec4f,
    by_tx: vec4f,
    by_ty: vec4f,
    by_charge: vec4f,
}

struct Arguments {
    count: u32,
    steps: u32,
    nodes: u32,
}

var<immediate> given: Arguments;
@group(0) @binding(0) var<storage, read> map: array<vec4f>;
@group(0) @binding(1) var<storage, read> starts: array<vec4f>;
@group(0) @binding(2) var<storage, read> charges: array<f32>;
@group(0) @binding(3) var<storage, read_write> ends: array<Track>;

fn plus(track: Track, rate: Track, step: f32) -> Track {
    return Track(
        track.state + rate.state * step,
        track.by_tx + rate.by_tx * step,
        track.by_ty + rate.by_ty * step,
        track.by_charge + rate.by_charge * step,
    );
}

fn between(a: vec4f, b: vec4f, share: f32) -> vec4f {
    return a + (b - a) * share;
}

fn on_face(first: u32, share: vec2f) -> vec4f {
    let second = first + given.nodes;
    return between(between(map[first], map[first + 1], share.x), between(map[second], map[second + 1], share.x), share.y);
}

fn field_at(at: vec3f) -> vec4f {
    let nodes = given.nodes;
    let scaled = saturate(at) * f32(nodes - 1);
    let node = min(vec3u(scaled), vec3u(nodes - 2));
    let share = scaled - vec3f(node);
    let corner = (node.z * nodes + node.y) * nodes + node.x;
    return between(on_face(corner, share.xy), on_face(corner + nodes * nodes, share.xy), share.z);
}

fn vary(d: vec4f, charge: f32, by_slopes: mat2x2f) -> vec4f {
    return vec4f(d.zw, charge * (by_slopes * d.zw));
}

fn rate(track: Track, charge: f32, z: f32) -> Track {
    let b = field_at(vec3f(track.state.xy, z));
    let tx = track.state.z;
    let ty = track.state.w;
    let squared = 1 + tx * tx + ty * ty;
    let path = sqrt(squared);
    let bend = path * vec2f(ty * (tx * b.x + b.z) - (1 + tx * tx) * b.y, (1 + ty * ty) * b.x - tx * (ty * b.y + b.z));
    let by_slopes = mat2x2f(
        bend * tx / squared + path * vec2f(ty * b.x - 2 * tx * b.y, -(ty * b.y + b.z)),
        bend * ty / squared + path * vec2f(tx * b.x + b.z, 2 * ty * b.x - tx * b.y),
    );
    return Track(
        vec4f(tx, ty, charge * bend),
        vary(track.by_tx, charge, by_slopes),
        vary(track.by_ty, charge, by_slopes),
        vary(track.by_charge, charge, by_slopes) + vec4f(0, 0, bend),
    );
}

@compute @workgroup_size(256)
fn propagate(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= given.count {
        return;
    }
    var track = Track(starts[id.x], vec4f(0, 0, 1, 0), vec4f(0, 0, 0, 1), vec4f());
    let charge = charges[id.x];
    let h = 1 / f32(given.steps);
    for (var step = 0u; step < given.steps; step++) {
        let z = f32(step) * h;
        let k1 = rate(track, charge, z);
        let k2 = rate(plus(track, k1, 0.5 * h), charge, z + 0.5 * h);
        let k3 = rate(plus(track, k2, 0.5 * h), charge, z + 0.5 * h);
        let k4 = rate(plus(track, k3, h), charge, z + h);
        track = plus(track, plus(plus(plus(k1, k2, 2), k3, 2), k4, 1), h / 6);
    }
    ends[id.x] = track;
}
