// Photons scatter through a slab until they leave or are absorbed. Each collision is tallied by depth and radius.

#include "entry.cuh"
#include "vectors.cuh"

constexpr unsigned SEED = 1;
constexpr float TAU = 6.28318531f;

// Philox4x32-10, with the draws of isokern's.
struct Philox {
    unsigned stream, blocks = 0, left = 0;
    uint4 words = {};

    __device__ float uniform() {
        if (left == 0) {
            words = {blocks++, 0, stream, 0};
            unsigned low_key = SEED, high_key = 0;
#pragma unroll
            for (int round = 0; round < 10; round++, low_key += 0x9E3779B9, high_key += 0xBB67AE85) {
                words = uint4{__umulhi(0xCD9E8D57, words.z) ^ words.y ^ low_key, 0xCD9E8D57 * words.z,
                              __umulhi(0xD2511F53, words.x) ^ words.w ^ high_key, 0xD2511F53 * words.x};
            }
            left = 4;
        }
        unsigned word = words.x;
        words = uint4{words.y, words.z, words.w, 0};
        left--;
        return (word >> 8) * 0x1p-24f;
    }
};

__device__ float3 any_direction(Philox &rng) {
    float z = 2 * rng.uniform() - 1, sine, cosine;
    sincosf(TAU * rng.uniform(), &sine, &cosine);
    float across = sqrtf(1 - z * z);
    return {across * cosine, across * sine, z};
}

struct Slab {
    float thickness, albedo, cells_per_length;
    int rings;

    __device__ int cell(float3 at) const {
        int ring = sqrtf(at.x * at.x + at.y * at.y) * cells_per_length, layer = at.z * cells_per_length;
        return layer * rings + min(ring, rings - 1);
    }

    __device__ int follow(int photon, unsigned *tallies) const {
        Philox rng{unsigned(photon)};
        float3 at = {0, 0, 0}, heading = {0, 0, 1};
        int collisions = 0;
        while (true) {
            at = at + heading * -logf(1 - rng.uniform());
            if (at.z < 0 || at.z >= thickness) return collisions;
            atomicAdd(&tallies[cell(at)], 1u);
            collisions++;
            if (rng.uniform() >= albedo) return collisions;
            heading = any_direction(rng);
        }
    }
};

__global__ void transport(int count, Slab slab, unsigned *__restrict__ tallies, int *__restrict__ collisions) {
    int photon = blockIdx.x * blockDim.x + threadIdx.x;
    if (photon < count) collisions[photon] = slab.follow(photon, tallies);
}

void launch(cudaStream_t stream, int count, float thickness, float albedo, float cells_per_length, int rings, int cells,
            unsigned *tallies, int *collisions) {
    Slab slab = {thickness, albedo, cells_per_length, rings};
    check(cudaMemsetAsync(tallies, 0, cells * sizeof *tallies, stream));
    transport<<<blocks_for(count, 256), 256, 0, stream>>>(count, slab, tallies, collisions);
}

ENTRY(photons_plain, launch)
