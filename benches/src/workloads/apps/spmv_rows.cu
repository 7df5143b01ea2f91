// A sparse matrix times a vector, with a thread for each row.

#include "entry.cuh"

__global__ void multiply(int rows, const int *__restrict__ starts, const int *__restrict__ columns,
                         const float *__restrict__ values, const float *__restrict__ x, float *__restrict__ y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
    for (int j = starts[row], end = starts[row + 1]; j < end; j++) sum += values[j] * x[columns[j]];
    y[row] = sum;
}

void launch(cudaStream_t stream, int rows, const int *starts, const int *columns, const float *values, const float *x,
            float *y) {
    multiply<<<blocks_for(rows, 256), 256, 0, stream>>>(rows, starts, columns, values, x, y);
}

ENTRY(spmv_rows_plain, launch)
