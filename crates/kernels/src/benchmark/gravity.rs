//! Newtonian gravity between all pairs of bodies.

use isokern::prelude::*;

/// The acceleration of each body, with a thread for each. A body's `w` is its mass, and an acceleration's is zero.
///
/// `softening` is added to every squared distance, so a body does not pull on itself.
#[kernel]
pub fn nbody(softening: f32, bodies: &[float4], accelerations: &mut Global<float4>) {
    let i = get_global_id(0);
    if i >= bodies.len() {
        return;
    }
    let own = bodies[i];
    let mut sum = float3(0.0, 0.0, 0.0);
    for other in bodies {
        let d = float3(other.x - own.x, other.y - own.y, other.z - own.z);
        let squared = d.x * d.x + d.y * d.y + d.z * d.z + softening;
        sum += d * (other.w / (squared * squared.sqrt()));
    }
    accelerations[i] = float4(sum.x, sum.y, sum.z, 0.0);
}
