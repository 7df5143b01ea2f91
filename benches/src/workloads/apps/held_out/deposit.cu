// The deposit of a particle-in-cell code: each charge is shared among the eight nodes round it, on a periodic mesh.

#include "entry.cuh"

struct alignas(16) Particle {
    float3 position;
    float charge;
};

struct Split {
    int nodes[2];
    float shares[2];
};

__device__ Split split(float coordinate, int side) {
    int below = coordinate, above = below + 1 == side ? 0 : below + 1;
    float beyond = coordinate - below;
    return {{below, above}, {1 - beyond, beyond}};
}

__global__ void spread(int count, int side, const Particle *__restrict__ particles, float *__restrict__ mesh) {
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= count) return;
    auto [position, charge] = particles[p];
    Split x = split(position.x, side), y = split(position.y, side), z = split(position.z, side);
    for (int k = 0; k < 2; k++) {
        for (int j = 0; j < 2; j++) {
            for (int i = 0; i < 2; i++) {
                int node = (z.nodes[k] * side + y.nodes[j]) * side + x.nodes[i];
                atomicAdd(&mesh[node], charge * z.shares[k] * y.shares[j] * x.shares[i]);
            }
        }
    }
}

void launch(cudaStream_t stream, int count, int side, const Particle *particles, float *mesh) {
    check(cudaMemsetAsync(mesh, 0, side * side * side * sizeof *mesh, stream));
    spread<<<blocks_for(count, 256), 256, 0, stream>>>(count, side, particles, mesh);
}

ENTRY(deposit_plain, launch)
