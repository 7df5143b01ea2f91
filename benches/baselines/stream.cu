// The stream kernels in plain CUDA C++, for the benchmark to compare with.
//
//   stream f32|f64 ELEMENTS DOT_BLOCKS DEVICE
//
// It answers each line "KERNEL LAUNCHES" on standard input with the seconds that one launch takes.
// The first time that a kernel is asked for, its result is checked.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <set>
#include <string>
#include <vector>

constexpr int BLOCK = 256;

template <typename T> __global__ void copy(int n, const T *__restrict__ from, T *__restrict__ to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = from[i];
}

template <typename T> __global__ void scale(int n, T factor, const T *__restrict__ x, T *__restrict__ scaled) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) scaled[i] = factor * x[i];
}

template <typename T>
__global__ void add(int n, const T *__restrict__ x, const T *__restrict__ y, T *__restrict__ sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = x[i] + y[i];
}

template <typename T>
__global__ void triad(int n, T factor, const T *__restrict__ x, const T *__restrict__ y, T *__restrict__ result) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) result[i] = x[i] + factor * y[i];
}

template <typename T>
__global__ void dot(int n, const T *__restrict__ x, const T *__restrict__ y, T *__restrict__ shares) {
    __shared__ T sums[BLOCK];
    T sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i] * y[i];
    sums[threadIdx.x] = sum;
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) shares[blockIdx.x] = sums[0];
}

[[noreturn]] static void fail(const std::string &message) {
    std::cerr << "stream.cu: " << message << '\n';
    std::exit(1);
}

static void check(cudaError_t status) {
    if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

// The same inputs as the other side of the benchmark has.
static double input(unsigned i) { return 1.0 + ((i * 0x9E3779B9u) >> 22) / 1024.0; }
constexpr double FACTOR = 3.0;

template <typename T> class Arrays {
  public:
    Arrays(int n, int dot_blocks) : n(n), dot_blocks(dot_blocks), x(upload(0)), y(upload(n)) {
        check(cudaMalloc(&result, n * sizeof(T)));
    }

    void launch(const std::string &kernel) {
        int blocks = (n + BLOCK - 1) / BLOCK;
        if (kernel == "copy") copy<<<blocks, BLOCK>>>(n, x, result);
        else if (kernel == "scale") scale<<<blocks, BLOCK>>>(n, T(FACTOR), x, result);
        else if (kernel == "add") add<<<blocks, BLOCK>>>(n, x, y, result);
        else if (kernel == "triad") triad<<<blocks, BLOCK>>>(n, T(FACTOR), x, y, result);
        else if (kernel == "dot") dot<<<dot_blocks, BLOCK>>>(n, x, y, result);
        else fail("no kernel is named " + kernel);
        check(cudaGetLastError());
    }

    void verify(const std::string &kernel) {
        launch(kernel);
        std::vector<T> found(kernel == "dot" ? dot_blocks : n);
        check(cudaMemcpy(found.data(), result, found.size() * sizeof(T), cudaMemcpyDeviceToHost));
        if (kernel == "dot") {
            double expected = 0;
            for (int i = 0; i < n; i++) expected += input(i) * input(n + i);
            double total = std::accumulate(found.begin(), found.end(), 0.0);
            if (!(std::abs(total / expected - 1) < 1e-5)) fail("dot is wrong");
            return;
        }
        double of_x = kernel == "scale" ? FACTOR : 1;
        double of_y = kernel == "triad" ? FACTOR : kernel == "add" ? 1 : 0;
        for (int i = 0; i < n; i++)
            if (found[i] != of_x * input(i) + of_y * input(n + i)) fail(kernel + " is wrong");
    }

  private:
    T *upload(int first) {
        std::vector<T> values(n);
        for (int i = 0; i < n; i++) values[i] = T(input(first + i));
        T *array;
        check(cudaMalloc(&array, n * sizeof(T)));
        check(cudaMemcpy(array, values.data(), n * sizeof(T), cudaMemcpyHostToDevice));
        return array;
    }

    int n, dot_blocks;
    T *x, *y, *result;
};

template <typename T> static void serve(int n, int dot_blocks) {
    Arrays<T> arrays(n, dot_blocks);
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));

    std::set<std::string> verified;
    std::string kernel;
    int launches;
    while (std::cin >> kernel >> launches) {
        if (verified.insert(kernel).second) arrays.verify(kernel);
        // An untimed launch keeps the device busy while the timed ones are queued.
        arrays.launch(kernel);
        check(cudaEventRecord(start));
        for (int i = 0; i < launches; i++) arrays.launch(kernel);
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        float milliseconds;
        check(cudaEventElapsedTime(&milliseconds, start, end));
        std::printf("%.9e\n", milliseconds * 1e-3 / launches);
        std::fflush(stdout);
    }
}

int main(int argc, char **argv) {
    if (argc != 5) fail("usage: stream f32|f64 ELEMENTS DOT_BLOCKS DEVICE");
    check(cudaSetDevice(std::atoi(argv[4])));
    auto run = std::string(argv[1]) == "f32" ? serve<float> : serve<double>;
    run(std::atoi(argv[2]), std::atoi(argv[3]));
}
