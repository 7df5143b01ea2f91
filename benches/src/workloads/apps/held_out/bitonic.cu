// Sorts each row of a table of keys by a bitonic network, with one block in shared memory.

#include "entry.cuh"

constexpr int LONGEST = 2048, THREADS = 256;

__global__ void sort_rows(int len, const unsigned *__restrict__ unsorted, unsigned *__restrict__ sorted) {
    __shared__ unsigned keys[LONGEST];
    int first = blockIdx.x * len, thread = threadIdx.x;
    for (int i = thread; i < len; i += THREADS) keys[i] = unsorted[first + i];
    __syncthreads();
    for (int run = 2; run <= len; run *= 2) {
        for (int stride = run / 2; stride > 0; stride /= 2) {
            for (int pair = thread; pair < len / 2; pair += THREADS) {
                int low = 2 * pair - (pair & (stride - 1));
                unsigned a = keys[low], b = keys[low + stride];
                bool ascends = (low & run) == 0;
                if ((a > b) == ascends) keys[low] = b, keys[low + stride] = a;
            }
            __syncthreads();
        }
    }
    for (int i = thread; i < len; i += THREADS) sorted[first + i] = keys[i];
}

void launch(cudaStream_t stream, int rows, int len, const unsigned *unsorted, unsigned *sorted) {
    sort_rows<<<rows, THREADS, 0, stream>>>(len, unsorted, sorted);
}

ENTRY(bitonic_plain, launch)
