// The matrix Q of MRI reconstruction: for each voxel, a sum of waves over the samples of k-space.

#include "entry.cuh"
#include "vectors.cuh"

constexpr float TAU = 6.28318531f;

struct Wave {
    float3 frequency;
    float power;
};

__global__ void superpose(int count, int samples, const Wave *__restrict__ waves, const float3 *__restrict__ voxels,
                          float2 *__restrict__ q) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float3 voxel = voxels[i];
    float2 sum = {0, 0};
    for (int j = 0; j < samples; j++) {
        float sine, cosine;
        sincosf(TAU * dot(waves[j].frequency, voxel), &sine, &cosine);
        sum.x += cosine * waves[j].power;
        sum.y += sine * waves[j].power;
    }
    q[i] = sum;
}

void launch(cudaStream_t stream, int count, int samples, const Wave *waves, const float3 *voxels, float2 *q) {
    superpose<<<blocks_for(count, 256), 256, 0, stream>>>(count, samples, waves, voxels, q);
}

ENTRY(mri_q_plain, launch)
