// The HIP runtime calls that isokern makes, forwarded to the CUDA driver.
//
// Handles, flags and the error codes that isokern tells apart have the same values in both.

#include <cuda.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>

namespace {

// The size of hipDeviceProp_tR0600, and the place of its gcnArchName.
constexpr size_t PROPERTIES_BYTES = 1472;
constexpr size_t ARCHITECTURE_OFFSET = 1160;
constexpr size_t ARCHITECTURE_BYTES = 256;

constexpr unsigned DEFAULT_SHARED_BYTES = 48 << 10;

// By their values in hipDeviceAttribute_t.
const std::map<int, CUdevice_attribute> ATTRIBUTES = {
    {26, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X},
    {27, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y},
    {28, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z},
    {29, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X},
    {30, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y},
    {31, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z},
    {56, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
    {63, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
    {74, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
    {87, CU_DEVICE_ATTRIBUTE_WARP_SIZE},
};

}  // namespace

#define FORWARD(hip, cuda, parameters, arguments) \
    extern "C" CUresult hip parameters { return cuda arguments; }

FORWARD(hipInit, cuInit, (unsigned flags), (flags))
FORWARD(hipGetDeviceCount, cuDeviceGetCount, (int* count), (count))
FORWARD(hipDeviceGet, cuDeviceGet, (int* device, int ordinal), (device, ordinal))
FORWARD(hipDeviceGetName, cuDeviceGetName, (char* name, int size, int device), (name, size, device))
FORWARD(hipDeviceTotalMem, cuDeviceTotalMem, (size_t* bytes, int device), (bytes, device))

FORWARD(hipMalloc, cuMemAlloc, (CUdeviceptr* start, size_t bytes), (start, bytes))
FORWARD(hipFree, cuMemFree, (CUdeviceptr start), (start))
FORWARD(hipHostMalloc, cuMemHostAlloc, (void** start, size_t bytes, unsigned flags), (start, bytes, flags))
FORWARD(hipHostFree, cuMemFreeHost, (void* start), (start))
FORWARD(hipHostGetDevicePointer, cuMemHostGetDevicePointer,
        (CUdeviceptr* mapped, void* start, unsigned flags), (mapped, start, flags))
FORWARD(hipMemcpyHtoDAsync, cuMemcpyHtoDAsync,
        (CUdeviceptr to, void* from, size_t bytes, CUstream stream), (to, from, bytes, stream))
FORWARD(hipMemcpyDtoHAsync, cuMemcpyDtoHAsync,
        (void* to, CUdeviceptr from, size_t bytes, CUstream stream), (to, from, bytes, stream))
FORWARD(hipMemcpyDtoDAsync, cuMemcpyDtoDAsync,
        (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream), (to, from, bytes, stream))
FORWARD(hipMemsetD8Async, cuMemsetD8Async,
        (CUdeviceptr to, unsigned char value, size_t count, CUstream stream), (to, value, count, stream))
FORWARD(hipMemsetD32Async, cuMemsetD32Async,
        (CUdeviceptr to, int value, size_t count, CUstream stream), (to, value, count, stream))

FORWARD(hipStreamCreateWithFlags, cuStreamCreate, (CUstream* stream, unsigned flags), (stream, flags))
FORWARD(hipStreamDestroy, cuStreamDestroy, (CUstream stream), (stream))
FORWARD(hipStreamSynchronize, cuStreamSynchronize, (CUstream stream), (stream))
FORWARD(hipStreamQuery, cuStreamQuery, (CUstream stream), (stream))
FORWARD(hipStreamWaitEvent, cuStreamWaitEvent,
        (CUstream stream, CUevent event, unsigned flags), (stream, event, flags))

FORWARD(hipEventCreateWithFlags, cuEventCreate, (CUevent* event, unsigned flags), (event, flags))
FORWARD(hipEventDestroy, cuEventDestroy, (CUevent event), (event))
FORWARD(hipEventRecord, cuEventRecord, (CUevent event, CUstream stream), (event, stream))
FORWARD(hipEventSynchronize, cuEventSynchronize, (CUevent event), (event))
FORWARD(hipEventQuery, cuEventQuery, (CUevent event), (event))
FORWARD(hipEventElapsedTime, cuEventElapsedTime, (float* ms, CUevent start, CUevent end), (ms, start, end))

FORWARD(hipModuleLoadData, cuModuleLoadData, (CUmodule* module, const void* image), (module, image))
FORWARD(hipModuleUnload, cuModuleUnload, (CUmodule module), (module))
FORWARD(hipModuleGetFunction, cuModuleGetFunction,
        (CUfunction* function, CUmodule module, const char* name), (function, module, name))

FORWARD(hipStreamBeginCapture, cuStreamBeginCapture, (CUstream stream, CUstreamCaptureMode mode), (stream, mode))
FORWARD(hipStreamEndCapture, cuStreamEndCapture, (CUstream stream, CUgraph* graph), (stream, graph))
FORWARD(hipGraphInstantiateWithFlags, cuGraphInstantiateWithFlags,
        (CUgraphExec* instance, CUgraph graph, unsigned long long flags), (instance, graph, flags))
FORWARD(hipGraphLaunch, cuGraphLaunch, (CUgraphExec instance, CUstream stream), (instance, stream))
FORWARD(hipGraphDestroy, cuGraphDestroy, (CUgraph graph), (graph))
FORWARD(hipGraphExecDestroy, cuGraphExecDestroy, (CUgraphExec instance), (instance))

// No HIP has this version, so `isokern devices` shows that it is a stand-in.
extern "C" CUresult hipDriverGetVersion(int* version) {
    *version = 0;
    return CUDA_SUCCESS;
}

extern "C" const char* hipGetErrorString(CUresult status) {
    const char* text = "unknown error";
    cuGetErrorString(status, &text);
    return text;
}

extern "C" CUresult hipDeviceGetAttribute(int* value, int attribute, int device) {
    const auto known = ATTRIBUTES.find(attribute);
    return known == ATTRIBUTES.end() ? CUDA_ERROR_INVALID_VALUE : cuDeviceGetAttribute(value, known->second, device);
}

extern "C" CUresult hipGetDevicePropertiesR0600(char* properties, int device) {
    int major, minor;
    if (CUresult failure = cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)) {
        return failure;
    }
    cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    std::memset(properties, 0, PROPERTIES_BYTES);
    std::snprintf(properties + ARCHITECTURE_OFFSET, ARCHITECTURE_BYTES, "sm_%d%d", major, minor);
    return CUDA_SUCCESS;
}

extern "C" CUresult hipSetDevice(int device) {
    static std::mutex mutex;
    static std::map<int, CUcontext> contexts;
    const std::lock_guard<std::mutex> lock(mutex);
    CUcontext& context = contexts[device];
    if (!context) {
        if (CUresult failure = cuDevicePrimaryCtxRetain(&context, device)) return failure;
    }
    return cuCtxSetCurrent(context);
}

extern "C" CUresult hipModuleLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width,
                                          unsigned height, unsigned depth, unsigned shared_bytes, CUstream stream,
                                          void** parameters, void** extra) {
    // HIP needs no such request.
    if (shared_bytes > DEFAULT_SHARED_BYTES) {
        cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
    }
    return cuLaunchKernel(function, x, y, z, width, height, depth, shared_bytes, stream, parameters, extra);
}
