// The counts behind a two-point correlation function: a histogram of the distances between two catalogues.

#include "entry.cuh"
#include "vectors.cuh"

constexpr int BINS = 24, THREADS = 256;

__device__ int bin_of(int edge_count, const float *edges, float squared) {
    int low = 0, high = edge_count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (edges[middle] <= squared) low = middle + 1;
        else high = middle;
    }
    return low;
}

__global__ void count_pairs(int count, int other_count, int edge_count, const float *__restrict__ edges,
                            const float3 *__restrict__ galaxies, const float3 *__restrict__ others,
                            unsigned *__restrict__ histograms) {
    __shared__ unsigned counts[BINS];
    int i = blockIdx.x * blockDim.x + threadIdx.x, thread = threadIdx.x;
    if (thread < BINS) counts[thread] = 0;
    __syncthreads();
    if (i < count) {
        float3 galaxy = galaxies[i];
        for (int j = 0; j < other_count; j++) {
            float3 apart = others[j] - galaxy;
            atomicAdd(&counts[bin_of(edge_count, edges, dot(apart, apart))], 1u);
        }
    }
    __syncthreads();
    if (thread < BINS) histograms[blockIdx.x * BINS + thread] = counts[thread];
}

void launch(cudaStream_t stream, int count, int other_count, int edge_count, const float *edges,
            const float3 *galaxies, const float3 *others, unsigned *histograms) {
    int blocks = blocks_for(count, THREADS);
    count_pairs<<<blocks, THREADS, 0, stream>>>(count, other_count, edge_count, edges, galaxies, others, histograms);
}

ENTRY(pair_counts_plain, launch)
