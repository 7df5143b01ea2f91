// Connected pixels in each module of a detector: a block lists a module's pixels by column, and joins neighbours.

#include "entry.cuh"

constexpr int COLUMNS = 416, MOST_PIXELS = 1536, THREADS = 256;

struct alignas(4) Member {
    uint16_t row, place;
};

// The sum over the threads before this one.
__device__ unsigned exclusive_sum(unsigned value) {
    __shared__ unsigned totals[THREADS / 32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    unsigned sum = value;
    for (int distance = 1; distance < 32; distance *= 2) {
        unsigned earlier = __shfl_up_sync(~0u, sum, distance);
        if (lane >= distance) sum += earlier;
    }
    if (lane == 31) totals[warp] = sum;
    __syncthreads();
    for (int earlier = 0; earlier < warp; earlier++) sum += totals[earlier];
    return sum - value;
}

__device__ unsigned root(const unsigned *parents, unsigned pixel) {
    while (parents[pixel] != pixel) pixel = parents[pixel];
    return pixel;
}

__device__ void unite(unsigned *parents, unsigned earlier, unsigned later) {
    while (earlier < later) {
        unsigned parent = atomicMin(&parents[later], earlier);
        if (parent >= later) return;
        later = max(earlier, parent);
        earlier = min(earlier, parent);
    }
}

__global__ void __launch_bounds__(THREADS)
    find_clusters(const unsigned *__restrict__ module_starts, const uint16_t *__restrict__ rows,
                  const uint16_t *__restrict__ columns, unsigned *__restrict__ labels, unsigned *__restrict__ counts) {
    // A column's count, then its end, and after the filling its start.
    __shared__ unsigned offsets[COLUMNS + 1], parents[MOST_PIXELS];
    __shared__ Member members[MOST_PIXELS];
    int module = blockIdx.x, t = threadIdx.x, first = module_starts[module], n = module_starts[module + 1] - first;
    rows += first, columns += first, labels += first;

    for (int column = t; column <= COLUMNS; column += THREADS) offsets[column] = 0;
    __syncthreads();
    for (int i = t; i < n; i += THREADS) atomicAdd(&offsets[columns[i]], 1);
    __syncthreads();

    constexpr int SHARE = blocks_for(COLUMNS + 1, THREADS);
    unsigned sum = 0;
    for (int column = t * SHARE; column < (t + 1) * SHARE && column <= COLUMNS; column++) sum += offsets[column];
    unsigned end = exclusive_sum(sum);
    for (int column = t * SHARE; column < (t + 1) * SHARE && column <= COLUMNS; column++) {
        offsets[column] = end += offsets[column];
    }
    __syncthreads();

    for (int i = t; i < n; i += THREADS) {
        members[atomicSub(&offsets[columns[i]], 1) - 1] = {rows[i], uint16_t(i)};
        parents[i] = i;
    }
    __syncthreads();

    for (int i = t; i < n; i += THREADS) {
        int row = rows[i], column = columns[i], last = offsets[min(column + 2, COLUMNS)];
        for (int slot = offsets[max(column - 1, 0)]; slot < last; slot++) {
            Member other = members[slot];
            if (abs(other.row - row) <= 1) unite(parents, other.place, i);
        }
    }
    __syncthreads();

    for (int i = t; i < n; i += THREADS) {
        unsigned own = root(parents, i);
        labels[i] = first + own;
        if (own == i) atomicAdd(&counts[module], 1);
    }
}

void launch(cudaStream_t stream, int modules, const unsigned *module_starts, const uint16_t *rows,
            const uint16_t *columns, unsigned *labels, unsigned *counts) {
    check(cudaMemsetAsync(counts, 0, modules * sizeof *counts, stream));
    find_clusters<<<modules, THREADS, 0, stream>>>(module_starts, rows, columns, labels, counts);
}

ENTRY(pixel_clusters_plain, launch)
