// Softened gravity between all pairs of bodies. A body's `w` is its mass.

#include "entry.cuh"

__device__ inline void add_pull(float3 &sum, float4 own, float4 other, float softening) {
    float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    float squared = dx * dx + dy * dy + dz * dz + softening;
    float strength = other.w / (squared * sqrtf(squared));
    sum.x += dx * strength;
    sum.y += dy * strength;
    sum.z += dz * strength;
}

namespace plain {

constexpr int BLOCK = 256;

__global__ void nbody(int n, float softening, const float4 *__restrict__ bodies, float4 *__restrict__ accelerations) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 own = bodies[i];
    float3 sum = {0, 0, 0};
    for (int j = 0; j < n; j++) add_pull(sum, own, bodies[j], softening);
    accelerations[i] = {sum.x, sum.y, sum.z, 0};
}

void launch(cudaStream_t stream, int n, float softening, const float4 *bodies, float4 *accelerations) {
    nbody<<<blocks_for(n, BLOCK), BLOCK, 0, stream>>>(n, softening, bodies, accelerations);
}

} // namespace plain

namespace tuned {

// The other bodies pass through shared memory a tile at a time, and a thread keeps OWN bodies in registers.
template <int BLOCK, int OWN>
__global__ void __launch_bounds__(BLOCK)
    nbody(int n, float softening, const float4 *__restrict__ bodies, float4 *__restrict__ accelerations) {
    __shared__ float4 tile[BLOCK];
    int first = blockIdx.x * BLOCK * OWN + threadIdx.x;
    float4 own[OWN];
    float3 sums[OWN] = {};
#pragma unroll
    for (int k = 0; k < OWN; k++) own[k] = bodies[min(first + k * BLOCK, n - 1)];

    for (int start = 0; start < n; start += BLOCK) {
        int source = start + threadIdx.x;
        tile[threadIdx.x] = source < n ? bodies[source] : float4{0, 0, 0, 0};
        __syncthreads();
#pragma unroll 16
        for (int j = 0; j < BLOCK; j++) {
            float4 other = tile[j];
#pragma unroll
            for (int k = 0; k < OWN; k++) add_pull(sums[k], own[k], other, softening);
        }
        __syncthreads();
    }
#pragma unroll
    for (int k = 0; k < OWN; k++)
        if (first + k * BLOCK < n) accelerations[first + k * BLOCK] = {sums[k].x, sums[k].y, sums[k].z, 0};
}

template <int BLOCK, int OWN>
void launch(cudaStream_t stream, int n, float softening, const float4 *bodies, float4 *accelerations) {
    nbody<BLOCK, OWN><<<blocks_for(n, BLOCK * OWN), BLOCK, 0, stream>>>(n, softening, bodies, accelerations);
}

} // namespace tuned

ENTRY(nbody_plain, plain::launch)
ENTRY(nbody_tuned, tuned::launch<128, 1>, tuned::launch<128, 2>, tuned::launch<128, 4>, tuned::launch<256, 1>,
      tuned::launch<256, 2>, tuned::launch<512, 1>, tuned::launch<1024, 1>, plain::launch)
