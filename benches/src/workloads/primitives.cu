// CUB's device-wide algorithms. Their scratch memory is allocated beforehand.

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "entry.cuh"

struct Odd {
    __device__ bool operator()(unsigned word) const { return word % 2 == 1; }
};

void reduce(cudaStream_t stream, int n, const unsigned *words, unsigned *sum, char *scratch, size_t bytes) {
    check(cub::DeviceReduce::Sum(scratch, bytes, words, sum, n, stream));
}

void scan(cudaStream_t stream, int n, const unsigned *words, unsigned *sums, char *scratch, size_t bytes) {
    check(cub::DeviceScan::ExclusiveSum(scratch, bytes, words, sums, n, stream));
}

void compact(cudaStream_t stream, int n, const unsigned *words, unsigned *kept, unsigned *count, char *scratch,
             size_t bytes) {
    check(cub::DeviceSelect::If(scratch, bytes, words, kept, count, n, Odd(), stream));
}

void histogram(cudaStream_t stream, int n, const float *reals, unsigned *counts, int bins, char *scratch,
               size_t bytes) {
    check(cub::DeviceHistogram::HistogramEven(scratch, bytes, reals, counts, bins + 1, 0.0f, 1.0f, n, stream));
}

// After an odd number of passes, the result is in the spare array.
void bring_home(cudaStream_t stream, int n, cub::DoubleBuffer<unsigned> &arrays, unsigned *home) {
    if (arrays.Current() != home)
        check(cudaMemcpyAsync(home, arrays.Current(), n * sizeof(unsigned), cudaMemcpyDeviceToDevice, stream));
}

void sort(cudaStream_t stream, int n, unsigned *keys, char *scratch, size_t bytes) {
    Workspace space{scratch, bytes};
    cub::DoubleBuffer<unsigned> key_arrays(keys, space.take<unsigned>(n));
    check(cub::DeviceRadixSort::SortKeys(space.start, space.bytes, key_arrays, n, 0, 32, stream));
    bring_home(stream, n, key_arrays, keys);
}

void sort_pairs(cudaStream_t stream, int n, unsigned *keys, unsigned *values, char *scratch, size_t bytes) {
    Workspace space{scratch, bytes};
    cub::DoubleBuffer<unsigned> key_arrays(keys, space.take<unsigned>(n));
    cub::DoubleBuffer<unsigned> value_arrays(values, space.take<unsigned>(n));
    check(cub::DeviceRadixSort::SortPairs(space.start, space.bytes, key_arrays, value_arrays, n, 0, 32, stream));
    bring_home(stream, n, key_arrays, keys);
    bring_home(stream, n, value_arrays, values);
}

ENTRY(reduce_tuned, reduce)
ENTRY(scan_tuned, scan)
ENTRY(compact_tuned, compact)
ENTRY(histogram_tuned, histogram)
ENTRY(sort_tuned, sort)
ENTRY(sort_pairs_tuned, sort_pairs)
