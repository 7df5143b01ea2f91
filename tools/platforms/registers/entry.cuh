// Stands in for the rivals' entry.cuh and for the headers that hipRTC lacks. hipRTC only parses the host's code, so
// declarations are enough for that.

typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
#define FLT_MAX __FLT_MAX__
#define INFINITY __builtin_inff()

// The rivals are written for warps of 32.
#define __shfl_up_sync(mask, value, distance) __shfl_up(value, distance, 32)
#define __shfl_down_sync(mask, value, distance) __shfl_down(value, distance, 32)
#define __ballot_sync(mask, vote) __ballot(vote)
#define __syncwarp() __builtin_amdgcn_wave_barrier()

// CUDA's are plain structs, which the host can build and a binding can take apart.
struct Float3 {
    float x, y, z;
};
struct alignas(16) Float4 {
    float x, y, z, w;
};
#define float3 Float3
#define float4 Float4
#define make_float3(x, y, z) Float3{float(x), float(y), float(z)}

// hipRTC has these only for the device.
struct HostDim3 {
    unsigned x, y, z;

    HostDim3(unsigned x = 1, unsigned y = 1, unsigned z = 1);
};
#define dim3 HostDim3
float nextafterf(float, float);

typedef void *cudaStream_t;
extern "C" int __hipPushCallConfiguration(dim3 blocks, dim3 threads, size_t shared_bytes = 0, cudaStream_t = 0);
extern "C" int hipConfigureCall(dim3 blocks, dim3 threads, size_t shared_bytes = 0, cudaStream_t = 0);
int cudaMemsetAsync(...);
void check(int);
void require(bool, const char *);

__host__ __device__ constexpr int blocks_for(int items, int per_block) { return (items + per_block - 1) / per_block; }

struct Workspace {
    char *start;
    size_t bytes;

    template <typename T> T *take(size_t count);
};

namespace std {
template <typename T> void swap(T &, T &);
}

namespace thrust {
template <typename T> T counting_iterator(T);
}

namespace cub {
template <typename T, int THREADS> struct BlockReduce;

struct DeviceScan {
    static int ExclusiveSum(...);
};

struct DeviceReduce {
    static int TransformReduce(...);
};
} // namespace cub

template <int SIZE> constexpr bool is_plain(const char (&name)[SIZE]) {
    return __builtin_strcmp(name + SIZE - sizeof "plain", "plain") == 0;
}

template <typename... Launches> void instantiate(Launches...);

// Only the templates of the plain rivals, which have isokern's algorithms, are instantiated.
#define ENTRY(name, ...)                                                                                               \
    void name() {                                                                                                      \
        if constexpr (is_plain(#name)) instantiate(__VA_ARGS__);                                                       \
    }
