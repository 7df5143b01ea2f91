// A dense matrix product through tiles in shared memory, with 8 x 8 results for each thread.

#include "entry.cuh"

constexpr int TILE = 128, STEP = 8, OWN = 8, THREADS = (TILE / OWN) * (TILE / OWN);

__global__ void multiply(int width, int depth, const float *__restrict__ a, const float *__restrict__ b,
                         float *__restrict__ c) {
    __shared__ float a_tile[STEP][TILE], b_tile[STEP][TILE];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE, thread = threadIdx.x;
    int row = thread / (TILE / OWN) * OWN, column = thread % (TILE / OWN) * OWN;

    float sums[OWN][OWN] = {};
    for (int start = 0; start < depth; start += STEP) {
        for (int part = 0; part < TILE * STEP / THREADS; part++) {
            int e = part * THREADS + thread;
            a_tile[e % STEP][e / STEP] = a[(top + e / STEP) * depth + start + e % STEP];
            b_tile[e / TILE][e % TILE] = b[(start + e / TILE) * width + left + e % TILE];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < STEP; k++)
            for (int i = 0; i < OWN; i++)
                for (int j = 0; j < OWN; j++) sums[i][j] += a_tile[k][row + i] * b_tile[k][column + j];
        __syncthreads();
    }
    for (int i = 0; i < OWN; i++)
        for (int j = 0; j < OWN; j++) c[(top + row + i) * width + left + column + j] = sums[i][j];
}

void launch(cudaStream_t stream, int height, int width, int depth, const float *a, const float *b, float *c) {
    multiply<<<dim3(width / TILE, height / TILE), THREADS, 0, stream>>>(width, depth, a, b, c);
}

ENTRY(matmul_plain, launch)
