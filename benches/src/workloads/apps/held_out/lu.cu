// LU factorisation of small matrices that need no pivoting, each by one block in shared memory.

#include "entry.cuh"

constexpr int LARGEST = 48, SIDE = 16;

__global__ void factorise(int order, const float *__restrict__ matrices, float *__restrict__ factors) {
    __shared__ float a[LARGEST][LARGEST + 1];
    int first = blockIdx.x * order * order, x = threadIdx.x, y = threadIdx.y;
    for (int row = y; row < order; row += SIDE)
        for (int column = x; column < order; column += SIDE) a[row][column] = matrices[first + row * order + column];
    __syncthreads();
    for (int pivot = 0; pivot < order - 1; pivot++) {
        if (int row = pivot + 1 + y * SIDE + x; row < order) a[row][pivot] /= a[pivot][pivot];
        __syncthreads();
        for (int row = pivot + 1 + y; row < order; row += SIDE)
            for (int column = pivot + 1 + x; column < order; column += SIDE)
                a[row][column] -= a[row][pivot] * a[pivot][column];
        __syncthreads();
    }
    for (int row = y; row < order; row += SIDE)
        for (int column = x; column < order; column += SIDE) factors[first + row * order + column] = a[row][column];
}

void launch(cudaStream_t stream, int count, int order, const float *matrices, float *factors) {
    factorise<<<count, dim3(SIDE, SIDE), 0, stream>>>(order, matrices, factors);
}

ENTRY(lu_plain, launch)
