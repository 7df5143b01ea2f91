// The transverse and the total momentum of each particle.

#include "entry.cuh"

__global__ void momenta(int n, const float *__restrict__ px, const float *__restrict__ py, const float *__restrict__ pz,
                        float *__restrict__ transverse, float *__restrict__ total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float across = px[i] * px[i] + py[i] * py[i], along = pz[i] * pz[i];
    transverse[i] = sqrtf(across);
    total[i] = sqrtf(across + along);
}

void launch(cudaStream_t stream, int n, const float *px, const float *py, const float *pz, float *transverse, float *total) {
    momenta<<<blocks_for(n, 256), 256, 0, stream>>>(n, px, py, pz, transverse, total);
}

ENTRY(layout_plain, launch)
