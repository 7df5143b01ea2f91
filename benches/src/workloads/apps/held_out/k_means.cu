// The assignment step of k-means: each point joins its nearest centre, and the members are counted.

#include <cmath>

#include "entry.cuh"

__global__ void assign(int count, int features, int k, const float *__restrict__ points,
                       const float *__restrict__ centres, int *__restrict__ members, int *__restrict__ labels) {
    int point = blockIdx.x * blockDim.x + threadIdx.x;
    if (point >= count) return;
    int nearest = 0;
    float least = INFINITY;
    for (int centre = 0; centre < k; centre++) {
        float squared = 0;
        for (int feature = 0; feature < features; feature++) {
            float apart = points[feature * count + point] - centres[centre * features + feature];
            squared += apart * apart;
        }
        if (squared < least) nearest = centre, least = squared;
    }
    labels[point] = nearest;
    atomicAdd(&members[nearest], 1);
}

void launch(cudaStream_t stream, int count, int features, int k, const float *points, const float *centres,
            int *members, int *labels) {
    check(cudaMemsetAsync(members, 0, k * sizeof *members, stream));
    assign<<<blocks_for(count, 256), 256, 0, stream>>>(count, features, k, points, centres, members, labels);
}

ENTRY(k_means_plain, launch)
