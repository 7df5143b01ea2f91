// A sparse matrix times a vector, with a warp for each row.

#include "entry.cuh"

constexpr int WARP = 32;

__global__ void multiply(int rows, const int *__restrict__ starts, const int *__restrict__ columns,
                         const float *__restrict__ values, const float *__restrict__ x, float *__restrict__ y) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / WARP, lane = threadIdx.x % WARP;
    if (row >= rows) return;
    float sum = 0;
    for (int j = starts[row] + lane, end = starts[row + 1]; j < end; j += WARP) sum += values[j] * x[columns[j]];
    for (int distance = WARP / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (lane == 0) y[row] = sum;
}

void launch(cudaStream_t stream, int rows, const int *starts, const int *columns, const float *values, const float *x,
            float *y) {
    multiply<<<blocks_for(rows * WARP, 256), 256, 0, stream>>>(rows, starts, columns, values, x, y);
}

ENTRY(spmv_warps_plain, launch)
