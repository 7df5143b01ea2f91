// Two steps of a D3Q19 lattice Boltzmann fluid in a periodic cube: each cell pulls its populations, and relaxes them.

#include "entry.cuh"
#include "vectors.cuh"

constexpr int DIRECTIONS = 19;
__device__ constexpr int VELOCITIES[DIRECTIONS][3] = {
    {0, 0, 0},
    {1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1},
    {1, 1, 0}, {-1, -1, 0}, {1, -1, 0}, {-1, 1, 0},
    {1, 0, 1}, {-1, 0, -1}, {1, 0, -1}, {-1, 0, 1},
    {0, 1, 1}, {0, -1, -1}, {0, 1, -1}, {0, -1, 1},
};

__device__ float weight(int q) { return q == 0 ? 1.0f / 3 : q <= 6 ? 1.0f / 18 : 1.0f / 36; }

__device__ float3 velocity(int q) { return make_float3(VELOCITIES[q][0], VELOCITIES[q][1], VELOCITIES[q][2]); }

__device__ int behind(int at, int step, int side) {
    if (step == 1) return at == 0 ? side - 1 : at - 1;
    if (step == -1) return at == side - 1 ? 0 : at + 1;
    return at;
}

__device__ void collide(float (&populations)[DIRECTIONS], float relaxation) {
    float density = 0;
    float3 momentum = {0, 0, 0};
#pragma unroll
    for (int q = 0; q < DIRECTIONS; q++) {
        density += populations[q];
        momentum = momentum + velocity(q) * populations[q];
    }
    float3 flow = momentum / density;
#pragma unroll
    for (int q = 0; q < DIRECTIONS; q++) {
        float along = dot(velocity(q), flow);
        float settled = weight(q) * density * (1 + 3 * along + 4.5f * along * along - 1.5f * dot(flow, flow));
        populations[q] += relaxation * (settled - populations[q]);
    }
}

__global__ void advance(int side, float relaxation, const float *__restrict__ old, float *__restrict__ next) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x, cells = side * side * side;
    if (cell >= cells) return;
    int x = cell % side, y = cell / side % side, z = cell / side / side;
    float populations[DIRECTIONS];
#pragma unroll
    for (int q = 0; q < DIRECTIONS; q++) {
        int dx = VELOCITIES[q][0], dy = VELOCITIES[q][1], dz = VELOCITIES[q][2];
        int from = (behind(z, dz, side) * side + behind(y, dy, side)) * side + behind(x, dx, side);
        populations[q] = old[q * cells + from];
    }
    collide(populations, relaxation);
#pragma unroll
    for (int q = 0; q < DIRECTIONS; q++) next[q * cells + cell] = populations[q];
}

void launch(cudaStream_t stream, int side, float relaxation, const float *start, float *middle, float *end) {
    int blocks = blocks_for(side * side * side, 256);
    advance<<<blocks, 256, 0, stream>>>(side, relaxation, start, middle);
    advance<<<blocks, 256, 0, stream>>>(side, relaxation, middle, end);
}

ENTRY(lattice_boltzmann_plain, launch)
