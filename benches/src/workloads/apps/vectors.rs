//! The geometry that several kernels share. Their rivals have it from `vectors.cuh`.

use isokern::prelude::*;

#[device]
pub fn dot(a: float3, b: float3) -> f32 {
    a.x * b.x + a.y * b.y + a.z * b.z
}

#[device]
pub fn xyz(a: float4) -> float3 {
    float3(a.x, a.y, a.z)
}
