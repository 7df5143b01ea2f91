// Launches and transfers in plain CUDA C++. The harness calls these functions, times them by the
// host's clock and checks the output.

#include "entry.cuh"

// As in host/task.rs.
enum Task {
    LAUNCH, LAUNCH_AND_WAIT, GRAPH, FIRST_LAUNCH, UPLOAD_SLICE, UPLOAD_PINNED, DOWNLOAD_PINNED, DOWNLOAD_AND_WAIT, OVERLAP
};

struct Settings {
    int task, streams, elements_per_stream;
    unsigned launches, weight, steps;
};

constexpr int BLOCK = 256;

__global__ void accumulate(int n, unsigned weight, const unsigned *__restrict__ x, unsigned *__restrict__ total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) total[i] += weight * x[i];
}

__global__ void scramble(int n, unsigned steps, unsigned *__restrict__ values) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned value = values[i];
    for (unsigned step = 0; step < steps; step++) value = (value ^ (value >> 15)) * 0x2C1B3C6Du;
    values[i] = value;
}

// A stream, with the input in each kind of memory, and zeros where a task writes.
struct Lane {
    cudaStream_t stream;
    const unsigned *slice;
    unsigned *pinned, *x, *buffer, *downloaded;
};

struct Job {
    Settings settings;
    std::vector<Lane> lanes;
    cudaGraphExec_t graph = nullptr;

    size_t bytes() const { return settings.elements_per_stream * sizeof(unsigned); }
    int blocks() const { return blocks_for(settings.elements_per_stream, BLOCK); }

    void launch(Lane &lane) {
        accumulate<<<blocks(), BLOCK, 0, lane.stream>>>(settings.elements_per_stream, settings.weight, lane.x, lane.buffer);
    }

    void upload(Lane &lane, unsigned *to, const unsigned *from) {
        cudaMemcpyAsync(to, from, bytes(), cudaMemcpyHostToDevice, lane.stream);
    }

    void download(Lane &lane, const unsigned *from) {
        cudaMemcpyAsync(lane.downloaded, from, bytes(), cudaMemcpyDeviceToHost, lane.stream);
    }
};

// The runtime remembers the last error of any call, so one look covers many calls. Null if there is none.
extern "C" const char *host_error() {
    cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

// `input` must outlive the job.
extern "C" Job *host_open(const Settings *settings, const unsigned *input) {
    Job *job = new Job{*settings, std::vector<Lane>(settings->streams)};
    size_t n = settings->elements_per_stream;
    for (Lane &lane : job->lanes) {
        cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking);
        cudaMalloc(&lane.x, job->bytes());
        cudaMalloc(&lane.buffer, job->bytes());
        cudaMallocHost(&lane.pinned, job->bytes());
        cudaMallocHost(&lane.downloaded, job->bytes());
        if (cudaPeekAtLastError() != cudaSuccess) return job;
        lane.slice = input;
        input += n;
        std::copy_n(lane.slice, n, lane.pinned);
        std::fill_n(lane.downloaded, n, 0);
        job->upload(lane, lane.x, lane.pinned);
        cudaMemsetAsync(lane.buffer, 0, job->bytes(), lane.stream);
    }
    if (settings->task == GRAPH) {
        Lane &lane = job->lanes[0];
        cudaGraph_t graph = nullptr;
        cudaStreamBeginCapture(lane.stream, cudaStreamCaptureModeRelaxed);
        for (unsigned node = 0; node < settings->launches; node++) job->launch(lane);
        cudaStreamEndCapture(lane.stream, &graph);
        cudaGraphInstantiateWithFlags(&job->graph, graph, 0);
        cudaGraphDestroy(graph);
    }
    return job;
}

extern "C" void host_run(Job *job) {
    const Settings &settings = job->settings;
    for (Lane &lane : job->lanes) {
        switch (settings.task) {
        case LAUNCH:
            for (unsigned i = 0; i < settings.launches; i++) job->launch(lane);
            break;
        case LAUNCH_AND_WAIT:
            for (unsigned i = 0; i < settings.launches; i++) {
                job->launch(lane);
                cudaStreamSynchronize(lane.stream);
            }
            break;
        case GRAPH: cudaGraphLaunch(job->graph, lane.stream); break;
        case FIRST_LAUNCH: job->launch(lane); break;
        case UPLOAD_SLICE: job->upload(lane, lane.buffer, lane.slice); break;
        case UPLOAD_PINNED: job->upload(lane, lane.buffer, lane.pinned); break;
        case DOWNLOAD_PINNED: job->download(lane, lane.x); break;
        case DOWNLOAD_AND_WAIT:
            job->download(lane, lane.x);
            cudaStreamSynchronize(lane.stream);
            break;
        case OVERLAP:
            job->upload(lane, lane.buffer, lane.pinned);
            scramble<<<job->blocks(), BLOCK, 0, lane.stream>>>(settings.elements_per_stream, settings.steps, lane.buffer);
            job->download(lane, lane.buffer);
            break;
        }
    }
}

extern "C" void host_wait(Job *job) {
    for (Lane &lane : job->lanes) cudaStreamSynchronize(lane.stream);
}

extern "C" void host_output(Job *job, unsigned *output) {
    int task = job->settings.task;
    for (Lane &lane : job->lanes) {
        if (task != DOWNLOAD_PINNED && task != DOWNLOAD_AND_WAIT && task != OVERLAP) job->download(lane, lane.buffer);
        cudaStreamSynchronize(lane.stream);
        output = std::copy_n(lane.downloaded, job->settings.elements_per_stream, output);
    }
}

extern "C" void host_close(Job *job) {
    if (job->graph) cudaGraphExecDestroy(job->graph);
    for (Lane &lane : job->lanes) {
        if (!lane.stream) continue;
        cudaStreamSynchronize(lane.stream);
        cudaFree(lane.x), cudaFree(lane.buffer), cudaFreeHost(lane.pinned), cudaFreeHost(lane.downloaded);
        cudaStreamDestroy(lane.stream);
    }
    delete job;
}
