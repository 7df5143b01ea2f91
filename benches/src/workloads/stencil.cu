// One step of the heat equation by the seven-point stencil. Cells on a face keep their values.

#include "entry.cuh"

namespace plain {

__global__ void stencil(int nx, int ny, int nz, float rate, const float *__restrict__ old, float *__restrict__ next) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= nx || y >= ny || z >= nz) return;

    int i = (z * ny + y) * nx + x, plane = nx * ny;
    float value = old[i];
    if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1 && z > 0 && z < nz - 1) {
        float around = old[i - 1] + old[i + 1] + old[i - nx] + old[i + nx] + old[i - plane] + old[i + plane];
        value += rate * (around - 6.0f * value);
    }
    next[i] = value;
}

void launch(cudaStream_t stream, int nx, int ny, int nz, float rate, const float *old, float *next) {
    dim3 block(32, 8), blocks(blocks_for(nx, block.x), blocks_for(ny, block.y), nz);
    stencil<<<blocks, block, 0, stream>>>(nx, ny, nz, rate, old, next);
}

} // namespace plain

namespace tuned {

// A thread takes four cells along x, and marches them through DEPTH planes with three of those in registers.
// Neighbours beyond a face are clamped to it, so that no load waits for a branch.
template <int DEPTH>
__global__ void stencil(int nx, int ny, int nz, float rate, const float *__restrict__ old, float *__restrict__ next) {
    int x = 4 * (blockIdx.x * blockDim.x + threadIdx.x), y = blockIdx.y * blockDim.y + threadIdx.y;
    int bottom = blockIdx.z * DEPTH;
    if (x >= nx || y >= ny) return;

    auto four = [&](int i) { return *(const float4 *)&old[i]; };
    int i = (bottom * ny + y) * nx + x, plane = nx * ny;
    bool has_west = x > 0, has_east = x + 4 < nx, has_rows = y > 0 && y < ny - 1;
    int row = has_rows ? nx : 0;
    float4 below = four(bottom > 0 ? i - plane : i), here = four(i);
#pragma unroll 4
    for (int step = 0; step < DEPTH; step++, i += plane) {
        int z = bottom + step;
        float4 above = four(z < nz - 1 ? i + plane : i), south = four(i - row), north = four(i + row);
        float west = old[has_west ? i - 1 : i], east = old[has_east ? i + 4 : i];
        bool is_inside = has_rows && z > 0 && z < nz - 1;
        auto stepped = [&](bool moves, float value, float around) {
            return is_inside && moves ? value + rate * (around - 6.0f * value) : value;
        };
        *(float4 *)&next[i] = {stepped(has_west, here.x, west + here.y + south.x + north.x + below.x + above.x),
                               stepped(true, here.y, here.x + here.z + south.y + north.y + below.y + above.y),
                               stepped(true, here.z, here.y + here.w + south.z + north.z + below.z + above.z),
                               stepped(has_east, here.w, here.z + east + south.w + north.w + below.w + above.w)};
        below = here, here = above;
    }
}

template <int WIDTH, int HEIGHT, int DEPTH>
void launch(cudaStream_t stream, int nx, int ny, int nz, float rate, const float *old, float *next) {
    require(nx % 4 == 0 && nz % DEPTH == 0, "the mesh does not divide into the threads' shares");
    dim3 blocks(blocks_for(nx / 4, WIDTH), blocks_for(ny, HEIGHT), nz / DEPTH);
    stencil<DEPTH><<<blocks, dim3(WIDTH, HEIGHT), 0, stream>>>(nx, ny, nz, rate, old, next);
}

} // namespace tuned

#define DEPTHS(WIDTH, HEIGHT)                                                                                          \
    tuned::launch<WIDTH, HEIGHT, 1>, tuned::launch<WIDTH, HEIGHT, 2>, tuned::launch<WIDTH, HEIGHT, 4>,                 \
        tuned::launch<WIDTH, HEIGHT, 8>, tuned::launch<WIDTH, HEIGHT, 16>

ENTRY(stencil_plain, plain::launch)
ENTRY(stencil_tuned, DEPTHS(32, 4), DEPTHS(32, 8), DEPTHS(32, 16), DEPTHS(64, 4), DEPTHS(128, 1), DEPTHS(128, 2),
      DEPTHS(128, 4), plain::launch)
