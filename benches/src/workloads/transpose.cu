// Turns `height` rows of `width` floats into `width` rows of `height`.

#include "entry.cuh"

namespace plain {

constexpr int TILE = 32, ROWS = 8;

__global__ void transpose(int width, int height, const float *__restrict__ input, float *__restrict__ output) {
    __shared__ float tile[TILE][TILE + 1];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    int tx = threadIdx.x, ty = threadIdx.y;

    for (int row = 0; row < TILE; row += ROWS) {
        int x = left + tx, y = top + ty + row;
        if (x < width && y < height) tile[ty + row][tx] = input[y * width + x];
    }
    __syncthreads();
    for (int row = 0; row < TILE; row += ROWS) {
        int x = left + ty + row, y = top + tx;
        if (x < width && y < height) output[x * height + y] = tile[tx][ty + row];
    }
}

void launch(cudaStream_t stream, int width, int height, const float *input, float *output) {
    dim3 blocks(blocks_for(width, TILE), blocks_for(height, TILE));
    transpose<<<blocks, dim3(TILE, ROWS), 0, stream>>>(width, height, input, output);
}

} // namespace plain

namespace tuned {

// Successive blocks go along the rows of the input, or with DOWN along those of the output.
template <int TILE, int BLOCK, bool DOWN>
__global__ void __launch_bounds__(BLOCK)
    transpose(int width, int height, const float *__restrict__ input, float *__restrict__ output) {
    constexpr int ROWS = BLOCK / (TILE / 4), STEPS = TILE / ROWS;
    __shared__ float tile[TILE][TILE + 1];
    int left = (DOWN ? blockIdx.y : blockIdx.x) * TILE, top = (DOWN ? blockIdx.x : blockIdx.y) * TILE;
    int tx = threadIdx.x % (TILE / 4) * 4, ty = threadIdx.x / (TILE / 4);

    float4 cells[STEPS] = {};
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        int x = left + tx, y = top + ty + step * ROWS;
        if (x < width && y < height) cells[step] = *(const float4 *)&input[y * width + x];
    }
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        float *row = &tile[ty + step * ROWS][tx];
        row[0] = cells[step].x, row[1] = cells[step].y, row[2] = cells[step].z, row[3] = cells[step].w;
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        int column = ty + step * ROWS, x = left + column, y = top + tx;
        float4 turned = {tile[tx][column], tile[tx + 1][column], tile[tx + 2][column], tile[tx + 3][column]};
        if (x < width && y < height) *(float4 *)&output[x * height + y] = turned;
    }
}

template <int TILE, int BLOCK, bool DOWN>
void launch(cudaStream_t stream, int width, int height, const float *input, float *output) {
    require(width % 4 == 0 && height % 4 == 0, "a side is no multiple of 16 bytes");
    dim3 blocks(blocks_for(DOWN ? height : width, TILE), blocks_for(DOWN ? width : height, TILE));
    transpose<TILE, BLOCK, DOWN><<<blocks, BLOCK, 0, stream>>>(width, height, input, output);
}

} // namespace tuned

#define BOTH_ORDERS(TILE, BLOCK) tuned::launch<TILE, BLOCK, false>, tuned::launch<TILE, BLOCK, true>

ENTRY(transpose_plain, plain::launch)
ENTRY(transpose_tuned, BOTH_ORDERS(32, 64), BOTH_ORDERS(32, 128), BOTH_ORDERS(32, 256), BOTH_ORDERS(64, 128),
      BOTH_ORDERS(64, 256), BOTH_ORDERS(64, 512), BOTH_ORDERS(64, 1024), plain::launch)
