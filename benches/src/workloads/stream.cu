// The five stream kernels, in both precisions.

#include <cub/block/block_reduce.cuh>
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>

#include "entry.cuh"

enum Operation { COPY, SCALE, ADD, TRIAD };

namespace plain {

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

template <typename T, Operation OPERATION>
void launch(cudaStream_t stream, int n, T factor, const T *x, const T *y, T *result) {
    int blocks = blocks_for(n, BLOCK);
    if (OPERATION == COPY) copy<<<blocks, BLOCK, 0, stream>>>(n, x, result);
    if (OPERATION == SCALE) scale<<<blocks, BLOCK, 0, stream>>>(n, factor, x, result);
    if (OPERATION == ADD) add<<<blocks, BLOCK, 0, stream>>>(n, x, y, result);
    if (OPERATION == TRIAD) triad<<<blocks, BLOCK, 0, stream>>>(n, factor, x, y, result);
}

template <typename T>
void launch_dot(cudaStream_t stream, int n, const T *x, const T *y, T *shares, int blocks, char *, size_t) {
    dot<<<blocks, BLOCK, 0, stream>>>(n, x, y, shares);
}

} // namespace plain

namespace tuned {

template <typename T> struct alignas(16) Vector {
    static constexpr int LANES = 16 / sizeof(T);
    T lanes[LANES];

    static int count_in(int n) {
        require(n % LANES == 0, "the length is no multiple of 16 bytes");
        return n / LANES;
    }
};

// A thread loads DEPTH vectors of each input before it uses any.
template <typename T, Operation OPERATION, int BLOCK, int DEPTH>
__global__ void __launch_bounds__(BLOCK) elementwise(int n, T factor, const Vector<T> *__restrict__ x,
                                                     const Vector<T> *__restrict__ y, Vector<T> *__restrict__ result) {
    int first = blockIdx.x * BLOCK * DEPTH + threadIdx.x;
    Vector<T> xs[DEPTH], ys[DEPTH];
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
        if (first + k * BLOCK >= n) continue;
        xs[k] = x[first + k * BLOCK];
        if (OPERATION == ADD || OPERATION == TRIAD) ys[k] = y[first + k * BLOCK];
    }
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
#pragma unroll
        for (int lane = 0; lane < Vector<T>::LANES; lane++) {
            if (OPERATION == SCALE) xs[k].lanes[lane] *= factor;
            if (OPERATION == ADD) xs[k].lanes[lane] += ys[k].lanes[lane];
            if (OPERATION == TRIAD) xs[k].lanes[lane] += factor * ys[k].lanes[lane];
        }
        if (first + k * BLOCK < n) result[first + k * BLOCK] = xs[k];
    }
}

template <typename T, Operation OPERATION, int BLOCK, int DEPTH>
void launch(cudaStream_t stream, int n, T factor, const T *x, const T *y, T *result) {
    using V = Vector<T>;
    int count = V::count_in(n);
    elementwise<T, OPERATION, BLOCK, DEPTH><<<blocks_for(count, BLOCK * DEPTH), BLOCK, 0, stream>>>(
        count, factor, (const V *)x, (const V *)y, (V *)result);
}

template <typename T> struct Products {
    const Vector<T> *x, *y;

    __device__ T operator()(int i) const {
        Vector<T> a = x[i], b = y[i];
        T sum = a.lanes[0] * b.lanes[0];
#pragma unroll
        for (int lane = 1; lane < Vector<T>::LANES; lane++) sum += a.lanes[lane] * b.lanes[lane];
        return sum;
    }
};

template <typename T> struct Plus {
    __device__ T operator()(T a, T b) const { return a + b; }
};

template <typename T, int BLOCK, int UNROLL>
__global__ void __launch_bounds__(BLOCK) dot(int n, Products<T> products, T *__restrict__ shares) {
    using Reduce = cub::BlockReduce<T, BLOCK>;
    __shared__ typename Reduce::TempStorage storage;
    T sum = 0;
#pragma unroll UNROLL
    for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) sum += products(i);
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0) shares[blockIdx.x] = sum;
}

template <typename T, int BLOCK, int UNROLL>
void launch_dot(cudaStream_t stream, int n, const T *x, const T *y, T *shares, int blocks, char *, size_t) {
    using V = Vector<T>;
    dot<T, BLOCK, UNROLL><<<blocks, BLOCK, 0, stream>>>(V::count_in(n), {(const V *)x, (const V *)y}, shares);
}

// The first share is the whole.
template <typename T>
void cub_dot(cudaStream_t stream, int n, const T *x, const T *y, T *shares, int blocks, char *scratch, size_t bytes) {
    using V = Vector<T>;
    check(cudaMemsetAsync(shares, 0, blocks * sizeof(T), stream));
    check(cub::DeviceReduce::TransformReduce(scratch, bytes, thrust::counting_iterator<int>(0), shares, V::count_in(n),
                                             Plus<T>(), Products<T>{(const V *)x, (const V *)y}, T(0), stream));
}

} // namespace tuned

#define DEPTHS(T, OPERATION, BLOCK)                                                                                    \
    tuned::launch<T, OPERATION, BLOCK, 1>, tuned::launch<T, OPERATION, BLOCK, 2>, tuned::launch<T, OPERATION, BLOCK, 4>

#define ELEMENTWISE(name, T, OPERATION)                                                                                \
    ENTRY(name##_plain, plain::launch<T, OPERATION>)                                                                   \
    ENTRY(name##_tuned, DEPTHS(T, OPERATION, 128), DEPTHS(T, OPERATION, 256), DEPTHS(T, OPERATION, 512),               \
          tuned::launch<T, OPERATION, 1024, 1>, plain::launch<T, OPERATION>)

#define ALL_FIVE(type, T)                                                                                              \
    ELEMENTWISE(type##_copy, T, COPY)                                                                                  \
    ELEMENTWISE(type##_scale, T, SCALE)                                                                                \
    ELEMENTWISE(type##_add, T, ADD)                                                                                    \
    ELEMENTWISE(type##_triad, T, TRIAD)                                                                                \
    ENTRY(type##_dot_plain, plain::launch_dot<T>)                                                                      \
    ENTRY(type##_dot_tuned, tuned::cub_dot<T>, tuned::launch_dot<T, 128, 4>, tuned::launch_dot<T, 256, 1>,             \
          tuned::launch_dot<T, 256, 2>, tuned::launch_dot<T, 256, 4>, tuned::launch_dot<T, 512, 2>,                    \
          tuned::launch_dot<T, 1024, 1>, tuned::launch_dot<T, 1024, 2>, plain::launch_dot<T>)

ALL_FIVE(f32, float)
ALL_FIVE(f64, double)
