// Fourier transforms of 1,024 complex points, each by one block in shared memory, in radix 2.

#include "entry.cuh"
#include "vectors.cuh"

constexpr int STAGES = 10, POINTS = 1 << STAGES, THREADS = 256;
constexpr float PI = 3.14159265f;

__device__ float2 rotated(float2 z, float angle) {
    float sine, cosine;
    sincosf(angle, &sine, &cosine);
    return {z.x * cosine - z.y * sine, z.x * sine + z.y * cosine};
}

__global__ void transform(const float2 *__restrict__ signals, float2 *__restrict__ spectra) {
    __shared__ float2 points[POINTS];
    int first = blockIdx.x * POINTS, thread = threadIdx.x;
    for (int i = thread; i < POINTS; i += THREADS) points[__brev(i) >> (32 - STAGES)] = signals[first + i];
    __syncthreads();
    for (int stage = 0; stage < STAGES; stage++) {
        int half = 1 << stage;
        for (int butterfly = thread; butterfly < POINTS / 2; butterfly += THREADS) {
            int k = butterfly & (half - 1);
            int i = ((butterfly >> stage) << (stage + 1)) + k;
            float2 even = points[i], odd = rotated(points[i + half], -PI * k / half);
            points[i] = even + odd;
            points[i + half] = even - odd;
        }
        __syncthreads();
    }
    for (int i = thread; i < POINTS; i += THREADS) spectra[first + i] = points[i];
}

void launch(cudaStream_t stream, int count, const float2 *signals, float2 *spectra) {
    transform<<<count, THREADS, 0, stream>>>(signals, spectra);
}

ENTRY(fft_plain, launch)
