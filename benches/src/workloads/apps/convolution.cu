// A weighted mean over 7 x 7 pixels of an image of bytes, whose edges are extended.

#include "entry.cuh"

constexpr int RADIUS = 3, SPAN = 2 * RADIUS + 1;

__global__ void convolve(int width, int height, unsigned total, const unsigned *__restrict__ weights,
                         const uint8_t *__restrict__ image, uint8_t *__restrict__ blurred) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    unsigned sum = 0;
    for (int dy = 0; dy < SPAN; dy++) {
        int row = min(max(y + dy - RADIUS, 0), height - 1);
        for (int dx = 0; dx < SPAN; dx++) {
            int column = min(max(x + dx - RADIUS, 0), width - 1);
            sum += weights[dy * SPAN + dx] * image[row * width + column];
        }
    }
    blurred[y * width + x] = sum / total;
}

void launch(cudaStream_t stream, int width, int height, unsigned total, const unsigned *weights, const uint8_t *image,
            uint8_t *blurred) {
    dim3 block(32, 8), blocks(blocks_for(width, block.x), blocks_for(height, block.y));
    convolve<<<blocks, block, 0, stream>>>(width, height, total, weights, image, blurred);
}

ENTRY(convolution_plain, launch)
