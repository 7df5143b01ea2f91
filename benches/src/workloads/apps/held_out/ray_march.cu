// Draws balls that melt into each other and into a floor, by marching rays through their distance field.

#include "entry.cuh"
#include "vectors.cuh"

constexpr int MOST_STEPS = 96;
constexpr float TOUCHING = 1e-3f, HORIZON = 20, BLEND = 0.4f, SKY = 0.05f;

struct Ball {
    float3 centre;
    float radius;
};

__device__ float3 unit(float3 v) { return v / sqrtf(dot(v, v)); }

__device__ float smooth_min(float a, float b) {
    float overlap = fmaxf(BLEND - fabsf(a - b), 0);
    return fminf(a, b) - overlap * overlap * (0.25f / BLEND);
}

__device__ float clearance(int count, const Ball *balls, float3 at) {
    float nearest = at.y + 1;
    for (int i = 0; i < count; i++) {
        float3 apart = at - balls[i].centre;
        nearest = smooth_min(nearest, sqrtf(dot(apart, apart)) - balls[i].radius);
    }
    return nearest;
}

__device__ float3 normal(int count, const Ball *balls, float3 at) {
    auto slope = [&](float3 step) { return clearance(count, balls, at + step) - clearance(count, balls, at - step); };
    return unit({slope({0.01f, 0, 0}), slope({0, 0.01f, 0}), slope({0, 0, 0.01f})});
}

__device__ float brightness(int count, const Ball *balls, int x, int y, int width, int height) {
    float3 ray = unit({x - 0.5f * width, 0.5f * height - y, float(height)});
    float depth = 0;
    for (int i = 0; i < MOST_STEPS; i++) {
        float step = clearance(count, balls, ray * depth);
        if (step < TOUCHING)
            return 0.2f + 0.8f * fmaxf(dot(normal(count, balls, ray * depth), {0.48f, 0.64f, -0.6f}), 0);
        depth += step;
        if (depth > HORIZON) break;
    }
    return SKY;
}

__global__ void render(int width, int height, int count, const Ball *__restrict__ balls, float *__restrict__ image) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) image[y * width + x] = brightness(count, balls, x, y, width, height);
}

void launch(cudaStream_t stream, int width, int height, int count, const Ball *balls, float *image) {
    dim3 block(16, 16), blocks(blocks_for(width, block.x), blocks_for(height, block.y));
    render<<<blocks, block, 0, stream>>>(width, height, count, balls, image);
}

ENTRY(ray_march_plain, launch)
