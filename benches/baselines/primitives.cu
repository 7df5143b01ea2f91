// CUB's device-wide algorithms, for the benchmark to compare with.
//
//   primitives ELEMENTS DEVICE
//
// It answers each line "OPERATION REPEATS" on standard input with the seconds that one repeat takes.
// Scratch memory is allocated beforehand.

#include <cstdio>
#include <cstdlib>
#include <cub/cub.cuh>
#include <iostream>
#include <string>

constexpr int BINS = 256;

static void fail(const std::string &message) {
    std::fprintf(stderr, "primitives.cu: %s\n", message.c_str());
    std::exit(1);
}

static void check(cudaError_t status) {
    if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

// The same inputs as the other side of the benchmark has.
__global__ void fill(int n, unsigned *words, float *reals) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned word = i * 0x9E3779B9u;
    word = (word ^ word >> 15) * 0x85EBCA6Bu;
    word = (word ^ word >> 13) * 0xC2B2AE35u;
    words[i] = word ^ word >> 16;
    reals[i] = (words[i] >> 8) / 16777216.0f;
}

struct Odd {
    __device__ bool operator()(unsigned word) const { return word % 2 == 1; }
};

template <typename T> static T *allocate(size_t n) {
    T *array;
    check(cudaMalloc(&array, n * sizeof(T)));
    return array;
}

struct Arrays {
    int n;
    unsigned *words = allocate<unsigned>(n), *output = allocate<unsigned>(n), *spare = allocate<unsigned>(n);
    unsigned *values = allocate<unsigned>(n), *spare_values = allocate<unsigned>(n);
    unsigned *counts = allocate<unsigned>(BINS);
    float *reals = allocate<float>(n);

    // Without scratch memory, this only finds how many bytes of it are needed.
    cudaError_t run(const std::string &operation, void *scratch, size_t &bytes) {
        cub::DoubleBuffer<unsigned> keys(output, spare), payload(values, spare_values);
        if (operation == "reduce") return cub::DeviceReduce::Sum(scratch, bytes, words, counts, n);
        if (operation == "scan") return cub::DeviceScan::ExclusiveSum(scratch, bytes, words, output, n);
        if (operation == "compact") return cub::DeviceSelect::If(scratch, bytes, words, output, counts, n, Odd());
        if (operation == "histogram")
            return cub::DeviceHistogram::HistogramEven(scratch, bytes, reals, counts, BINS + 1, 0.0f, 1.0f, n);
        if (operation == "sort") return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, n);
        if (operation != "sort_pairs") fail("no operation is named " + operation);
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, payload, n);
    }
};

int main(int argc, char **argv) {
    if (argc != 3) fail("usage: primitives ELEMENTS DEVICE");
    check(cudaSetDevice(std::atoi(argv[2])));
    Arrays arrays{std::atoi(argv[1])};
    fill<<<(arrays.n + 255) / 256, 256>>>(arrays.n, arrays.words, arrays.reals);
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));

    std::string operation;
    int repeats;
    void *scratch = nullptr;
    size_t room = 0;
    while (std::cin >> operation >> repeats) {
        size_t bytes = 0;
        check(arrays.run(operation, nullptr, bytes));
        if (bytes > room) {
            check(cudaFree(scratch));
            scratch = allocate<char>(room = bytes);
        }
        // An untimed repeat keeps the device busy while the timed ones are queued.
        check(arrays.run(operation, scratch, bytes));
        if (operation.rfind("sort", 0) == 0)
            check(cudaMemcpyAsync(arrays.output, arrays.words, arrays.n * sizeof(unsigned), cudaMemcpyDeviceToDevice));
        check(cudaEventRecord(start));
        for (int i = 0; i < repeats; i++) check(arrays.run(operation, scratch, bytes));
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        float milliseconds;
        check(cudaEventElapsedTime(&milliseconds, start, end));
        std::printf("%.9e\n", milliseconds * 1e-3 / repeats);
        std::fflush(stdout);
    }
}
