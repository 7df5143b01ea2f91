// Launches and transfers in plain CUDA C++, for the benchmark to compare with.
//
//   runtime DEVICE
//
// It answers each line "WORK ELEMENTS REPEATS" on standard input with the seconds that one repeat
// takes by the host's clock. It checks the results.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

constexpr int BLOCK = 256, GRAPH_NODES = 100, STREAMS = 8, PERIOD = 1021;
constexpr unsigned WEIGHT = 3, STEPS = 256;

__global__ void accumulate(int n, unsigned weight, const unsigned *__restrict__ x, unsigned *__restrict__ total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) total[i] += weight * x[i];
}

__host__ __device__ unsigned scrambled(unsigned value, unsigned steps) {
    for (unsigned step = 0; step < steps; step++) value = (value ^ (value >> 15)) * 0x2C1B3C6Du;
    return value;
}

__global__ void scramble(int n, unsigned steps, unsigned *__restrict__ values) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] = scrambled(values[i], steps);
}

[[noreturn]] static void fail(const std::string &message) {
    std::cerr << "runtime.cu: " << message << '\n';
    std::exit(1);
}

static void check(cudaError_t status) {
    if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

template <typename Work, typename Wait> static double time_cold(int repeats, Work work, Wait wait) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; i++) work();
    wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

// An untimed repeat takes the device over from the rival.
template <typename Work, typename Wait> static double time_warm(int repeats, Work work, Wait wait) {
    work();
    wait();
    return time_cold(repeats, work, wait);
}

// A stream, with two arrays on the device, two in pinned memory and one in ordinary memory.
struct Lane {
    explicit Lane(int n) : n(n), bytes(n * sizeof(unsigned)), values(n) {
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        check(cudaMalloc(&x, bytes));
        check(cudaMalloc(&buffer, bytes));
        check(cudaMallocHost(&input, bytes));
        check(cudaMallocHost(&output, bytes));
    }

    Lane(const Lane &) = delete;

    ~Lane() {
        cudaFree(x), cudaFree(buffer), cudaFreeHost(input), cudaFreeHost(output), cudaStreamDestroy(stream);
    }

    void upload(unsigned *to, const unsigned *from) {
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream));
    }

    void download() { check(cudaMemcpyAsync(output, buffer, bytes, cudaMemcpyDeviceToHost, stream)); }
    void clear() { check(cudaMemsetAsync(buffer, 0, bytes, stream)); }
    void wait() { check(cudaStreamSynchronize(stream)); }
    int blocks() const { return (n + BLOCK - 1) / BLOCK; }

    int n;
    size_t bytes;
    std::vector<unsigned> values;
    cudaStream_t stream;
    unsigned *x, *buffer, *input, *output;
};

static double launches(Lane &lane, const std::string &work, int count) {
    std::iota(lane.values.begin(), lane.values.end(), 0);
    lane.upload(lane.x, lane.values.data());
    lane.clear();
    lane.wait();
    auto launch = [&] { accumulate<<<lane.blocks(), BLOCK, 0, lane.stream>>>(lane.n, WEIGHT, lane.x, lane.buffer); };
    auto wait = [&] { lane.wait(); };

    double seconds;
    int untimed = 1;
    if (work == "first") {
        untimed = 0;
        seconds = time_cold(count, launch, wait);
    } else if (work == "queued") {
        seconds = time_warm(count, launch, wait);
    } else if (work == "wait") {
        seconds = time_warm(count, [&] { launch(), wait(); }, wait);
    } else {
        cudaGraph_t graph;
        cudaGraphExec_t instance;
        check(cudaStreamBeginCapture(lane.stream, cudaStreamCaptureModeRelaxed));
        for (int node = 0; node < GRAPH_NODES; node++) launch();
        check(cudaStreamEndCapture(lane.stream, &graph));
        check(cudaGraphInstantiateWithFlags(&instance, graph, 0));
        untimed = GRAPH_NODES;
        auto replay = [&] { check(cudaGraphLaunch(instance, lane.stream)); };
        seconds = time_warm(count / GRAPH_NODES, replay, wait) / GRAPH_NODES;
        check(cudaGraphExecDestroy(instance));
        check(cudaGraphDestroy(graph));
    }
    check(cudaGetLastError());
    lane.download();
    lane.wait();
    for (int i = 0; i < lane.n; i++)
        if (lane.output[i] != i * WEIGHT * (count + untimed)) fail(work + " gives a wrong total");
    return seconds;
}

static double copies(Lane &lane, const std::string &work, int repeats, bool verify) {
    bool downloads = work == "download-pinned";
    const unsigned *source = work == "upload-slice" ? lane.values.data() : lane.input;
    auto copy = [&] { downloads ? lane.download() : lane.upload(lane.buffer, source); };
    if (verify) {
        for (int i = 0; i < lane.n; i++) lane.input[i] = lane.values[i] = (i + 1) * 0x9E3779B9u, lane.output[i] = 0;
        lane.clear();
        lane.upload(lane.buffer, source);
        lane.download();
        lane.wait();
        if (!std::equal(lane.values.begin(), lane.values.end(), lane.output)) fail(work + " gives wrong elements");
    }
    return time_warm(repeats, copy, [&] { lane.wait(); });
}

using Lanes = std::vector<std::unique_ptr<Lane>>;

static double overlap(Lanes &lanes, int repeats, bool verify) {
    for (int first = 0; verify && first < STREAMS; first++)
        for (int i = 0; i < lanes[first]->n; i++) lanes[first]->input[i] = (first + i) % PERIOD;
    auto queue = [&] {
        for (auto &lane : lanes) {
            lane->upload(lane->buffer, lane->input);
            scramble<<<lane->blocks(), BLOCK, 0, lane->stream>>>(lane->n, STEPS, lane->buffer);
            lane->download();
        }
    };
    double seconds = time_warm(repeats, queue, [&] { for (auto &lane : lanes) lane->wait(); });
    if (verify) {
        std::vector<unsigned> results(PERIOD);
        for (int value = 0; value < PERIOD; value++) results[value] = scrambled(value, STEPS);
        for (auto &lane : lanes)
            for (int i = 0; i < lane->n; i++)
                if (lane->output[i] != results[lane->input[i]]) fail("a stream gives wrong results");
    }
    return seconds;
}

int main(int argc, char **argv) {
    if (argc != 2) fail("usage: runtime DEVICE");
    check(cudaSetDevice(std::atoi(argv[1])));
    Lanes lanes;
    std::string work, previous;
    int n, repeats;
    while (std::cin >> work >> n >> repeats) {
        bool is_new = work != previous || n != lanes[0]->n;
        if (is_new) {
            previous = work;
            lanes.clear();
            for (int i = 0; i < (work == "overlap" ? STREAMS : 1); i++) lanes.push_back(std::make_unique<Lane>(n));
        }
        double seconds;
        if (work == "first" || work == "queued" || work == "wait" || work == "graph")
            seconds = launches(*lanes[0], work, repeats);
        else if (work == "upload-slice" || work == "upload-pinned" || work == "download-pinned")
            seconds = copies(*lanes[0], work, repeats, is_new);
        else if (work == "overlap")
            seconds = overlap(lanes, repeats, is_new);
        else
            fail("no work is named " + work);
        std::printf("%.9e\n", seconds);
        std::fflush(stdout);
    }
}
