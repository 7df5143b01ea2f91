// One step of speckle-reducing anisotropic diffusion, which smooths an image but for its edges.

#include "entry.cuh"

struct Cross {
    float here, north, south, west, east;

    __device__ static Cross read(const float *image, int width, int height, int x, int y) {
        return {image[y * width + x], image[max(y - 1, 0) * width + x], image[min(y + 1, height - 1) * width + x],
                image[y * width + max(x - 1, 0)], image[y * width + min(x + 1, width - 1)]};
    }

    __device__ float4 differences() const { return {north - here, south - here, west - here, east - here}; }

    __device__ float conductance(float noise) const {
        auto [n, s, w, e] = differences();
        float gradient = (n * n + s * s + w * w + e * e) / (here * here);
        float laplacian = (n + s + w + e) / here, mean = 1 + 0.25f * laplacian;
        float variation = (0.5f * gradient - 0.0625f * laplacian * laplacian) / (mean * mean);
        return fminf(fmaxf(1 / (1 + (variation - noise) / (noise * (1 + noise))), 0), 1);
    }
};

__global__ void survey(int width, int height, float noise, const float *__restrict__ image,
                       float *__restrict__ conductances) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    conductances[y * width + x] = Cross::read(image, width, height, x, y).conductance(noise);
}

__global__ void diffuse(int width, int height, float rate, const float *__restrict__ image,
                        const float *__restrict__ conductances, float *__restrict__ smooth) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    Cross pixel = Cross::read(image, width, height, x, y), c = Cross::read(conductances, width, height, x, y);
    auto [n, s, w, e] = pixel.differences();
    smooth[y * width + x] = pixel.here + rate * (c.here * (n + w) + c.south * s + c.east * e);
}

void launch(cudaStream_t stream, int width, int height, float noise, float rate, const float *image,
            float *conductances, float *smooth) {
    dim3 block(32, 8), blocks(blocks_for(width, block.x), blocks_for(height, block.y));
    survey<<<blocks, block, 0, stream>>>(width, height, noise, image, conductances);
    diffuse<<<blocks, block, 0, stream>>>(width, height, rate, image, conductances, smooth);
}

ENTRY(despeckle_plain, launch)
