// Three steps of heat flow in an insulated plate, by the five-point stencil on a tile in shared memory.

#include "entry.cuh"

constexpr int COLUMNS = 32, ROWS = 8;

__global__ void conduct(int width, int height, float rate, const float *__restrict__ old, float *__restrict__ next) {
    __shared__ float tile[ROWS + 2][COLUMNS + 2];
    int left = blockIdx.x * COLUMNS, top = blockIdx.y * ROWS;
    for (int i = threadIdx.y; i < ROWS + 2; i += ROWS) {
        for (int j = threadIdx.x; j < COLUMNS + 2; j += COLUMNS) {
            int x = min(max(left + j - 1, 0), width - 1), y = min(max(top + i - 1, 0), height - 1);
            tile[i][j] = old[y * width + x];
        }
    }
    __syncthreads();
    int x = left + threadIdx.x, y = top + threadIdx.y;
    if (x < width && y < height) {
        int i = threadIdx.y + 1, j = threadIdx.x + 1;
        float around = tile[i - 1][j] + tile[i + 1][j] + tile[i][j - 1] + tile[i][j + 1];
        next[y * width + x] = tile[i][j] + rate * (around - 4 * tile[i][j]);
    }
}

void launch(cudaStream_t stream, int width, int height, float rate, const float *start, float *spare, float *end) {
    dim3 block(COLUMNS, ROWS), blocks(blocks_for(width, COLUMNS), blocks_for(height, ROWS));
    conduct<<<blocks, block, 0, stream>>>(width, height, rate, start, end);
    conduct<<<blocks, block, 0, stream>>>(width, height, rate, end, spare);
    conduct<<<blocks, block, 0, stream>>>(width, height, rate, spare, end);
}

ENTRY(heat_plain, launch)
