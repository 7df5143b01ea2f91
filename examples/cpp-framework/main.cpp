// Stands for a C++ framework that has ported one kernel to isokern. It owns the memory and the CUDA stream.
//
//     framework [cpu | check | cuda]...
//
// With no argument it uses cpu, check, and cuda if there is a GPU. It fails unless every result is right.

#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#include "calibration.h"

namespace {

void require(bool holds, const std::string& problem) {
    if (!holds) throw std::runtime_error(problem);
}

void check_status(int status) {
    if (status != 0) throw std::runtime_error(calibration_last_error());
}

// Where the kernel can use the host's vectors as they are.
struct Host {
    void* stream = nullptr;

    template <typename T>
    T* to_device(std::vector<T>& values) {
        return values.data();
    }

    void to_host(const float*, std::vector<float>&) {}
};

#ifdef WITH_CUDA
void check_cuda(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }

// The uploads are only queued, so the kernel is right only if it runs on this very stream.
struct Gpu {
    cudaStream_t stream = nullptr;
    std::vector<void*> allocations;

    Gpu() { check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); }
    Gpu(const Gpu&) = delete;

    ~Gpu() {
        for (void* allocation : allocations) cudaFree(allocation);
        cudaStreamDestroy(stream);
    }

    template <typename T>
    T* to_device(std::vector<T>& values) {
        const size_t bytes = values.size() * sizeof(T);
        check_cuda(cudaMalloc(&allocations.emplace_back(), bytes));
        check_cuda(cudaMemcpyAsync(allocations.back(), values.data(), bytes, cudaMemcpyHostToDevice, stream));
        return static_cast<T*>(allocations.back());
    }

    void to_host(const float* from, std::vector<float>& to) {
        check_cuda(cudaMemcpyAsync(to.data(), from, to.size() * sizeof(float), cudaMemcpyDeviceToHost, stream));
        check_cuda(cudaStreamSynchronize(stream));
    }
};
#endif

template <typename Place>
void process_events(const std::string& device) {
    Place place;
    Calibration* opened = nullptr;
    check_status(calibration_open(device.c_str(), place.stream, &opened));
    const std::unique_ptr<Calibration, int (*)(Calibration*)> calibration(opened, calibration_close);

    std::vector<Channel> channels;
    for (int i = 0; i < 100; i++) channels.push_back({20.0f + i % 7, 0.5f + 0.01f * i});
    const Channel* device_channels = place.to_device(channels);

    const auto calibrate = [&](std::vector<Digi> digis) {
        std::vector<float> energies(digis.size(), -1.0f);
        float* device_energies = place.to_device(energies);
        check_status(calibration_run(calibration.get(), place.to_device(digis), digis.size(), device_channels,
                                     channels.size(), device_energies));
        place.to_host(device_energies, energies);
        for (size_t i = 0; i < digis.size(); i++) {
            const Channel channel = channels.at(digis[i].channel);
            require(energies[i] == std::max(digis[i].adc - channel.pedestal, 0.0f) * channel.gain, "a wrong energy");
        }
    };

    // A bad event is an error with the kernel's line, and the next events are not affected.
    std::string reason;
    try {
        calibrate({{3, 40}, {100, 40}});
    } catch (const std::runtime_error& error) {
        reason = error.what();
    }
    require(reason.find("out of bounds") != std::string::npos, "the bad channel was not reported: " + reason);
    std::printf("%s: skipped an event: %s\n", device.c_str(), reason.c_str());

    for (const uint32_t count : {0, 1, 20000}) {
        std::vector<Digi> digis;
        for (uint32_t i = 0; i < count; i++) digis.push_back({i * 37 % 100, static_cast<uint16_t>(i * 13 % 1024)});
        calibrate(digis);
        std::printf("%s: %u energies are right\n", device.c_str(), count);
    }
}

}  // namespace

int main(int argc, char** argv) try {
    std::vector<std::string> devices(argv + 1, argv + argc);
    if (devices.empty()) {
        devices = {"cpu", "check"};
#ifdef WITH_CUDA
        if (int gpus = 0; cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) devices.push_back("cuda");
#endif
        if (devices.back() != "cuda") std::puts("cuda: skipped, since there is no GPU or no toolkit");
    }
    for (const std::string& device : devices) {
        if (device.rfind("cuda", 0) != 0) {
            process_events<Host>(device);
            continue;
        }
#ifdef WITH_CUDA
        require(device == "cuda", "this program uses the first GPU: write `cuda`");
        process_events<Gpu>(device + ":0");
#else
        throw std::runtime_error("this program was built without the CUDA toolkit");
#endif
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
