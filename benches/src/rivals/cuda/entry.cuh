// How the benchmarks call a rival: `ENTRY(name, launches...)` exports a function that queues work on their stream.
//
// A launch is a function of a stream and then integers, floats and device pointers. The first of those is the size
// of the problem. Given several launches, an entry times them all at its first call for a size, and keeps the fastest.

#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

inline void require(bool condition, const char *complaint) {
    if (!condition) throw std::runtime_error(complaint);
}

inline void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__host__ __device__ constexpr int blocks_for(int items, int per_block) { return (items + per_block - 1) / per_block; }

// Scratch memory that the caller allocated beforehand.
struct Workspace {
    char *start;
    size_t bytes;

    template <typename T> T *take(size_t count) {
        size_t taken = (count * sizeof(T) + 255) / 256 * 256;
        require(taken <= bytes, "the workspace is too small");
        bytes -= taken;
        return reinterpret_cast<T *>(std::exchange(start, start + taken));
    }
};

namespace entry {

// An argument: an address, an integer, or the bits of a double.
using Word = uint64_t;

template <typename T> T from_word(Word word) {
    if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<T>(word);
    } else if constexpr (std::is_floating_point_v<T>) {
        double value;
        std::memcpy(&value, &word, sizeof value);
        return T(value);
    } else {
        require(word <= Word(std::numeric_limits<T>::max()), "an argument is too large");
        return T(word);
    }
}

// Null, or what went wrong.
template <typename Body> const char *guarded(Body body) {
    static thread_local std::string message;
    try {
        body();
        check(cudaGetLastError());
        return nullptr;
    } catch (const std::exception &error) {
        return (message = error.what()).c_str();
    }
}

template <typename Launch> float milliseconds(cudaStream_t stream, int repeats, Launch launch) {
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    check(cudaEventRecord(start, stream));
    for (int i = 0; i < repeats; i++) launch();
    check(cudaEventRecord(end, stream));
    check(cudaEventSynchronize(end));
    float total;
    check(cudaEventElapsedTime(&total, start, end));
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(end));
    return total / repeats;
}

template <typename... Parameters> class Choice {
  public:
    using Launch = void (*)(cudaStream_t, Parameters...);

    explicit Choice(std::vector<Launch> launches) : launches(std::move(launches)) {}

    void run(cudaStream_t stream, const Word *words, size_t count) {
        require(count == sizeof...(Parameters), "the number of arguments is wrong");
        Launch &launch = chosen[words[0]];
        if (!launch) launch = launches.size() == 1 ? launches[0] : fastest(stream, words);
        call(launch, stream, words, Indices());
    }

  private:
    using Indices = std::index_sequence_for<Parameters...>;

    template <size_t... I>
    static void call(Launch launch, cudaStream_t stream, const Word *words, std::index_sequence<I...>) {
        launch(stream, from_word<Parameters>(words[I])...);
    }

    Launch fastest(cudaStream_t stream, const Word *words) const {
        constexpr int ROUNDS = 3;
        constexpr float SAMPLE_MILLISECONDS = 2;
        Launch best = launches[0];
        float least = std::numeric_limits<float>::infinity(), repeats = 1;
        for (int round = 0; round < ROUNDS; round++) {
            for (Launch launch : launches) {
                float time = milliseconds(stream, int(repeats), [&] { call(launch, stream, words, Indices()); });
                check(cudaGetLastError());
                if (time < least) best = launch, least = time;
            }
            repeats = std::clamp(SAMPLE_MILLISECONDS / least, 1.0f, 50.0f);
        }
        return best;
    }

    std::vector<Launch> launches;
    std::map<Word, Launch> chosen;
};

template <typename... Parameters, typename... Others>
Choice<Parameters...> among(void (*first)(cudaStream_t, Parameters...), Others... others) {
    return Choice<Parameters...>({first, others...});
}

} // namespace entry

#define ENTRY(name, ...)                                                                                               \
    extern "C" const char *name(cudaStream_t stream, const entry::Word *words, size_t count) {                         \
        static auto choice = entry::among(__VA_ARGS__);                                                                \
        return entry::guarded([&] { choice.run(stream, words, count); });                                              \
    }

extern "C" const char *use_device(int ordinal) {
    return entry::guarded([&] { check(cudaSetDevice(ordinal)); });
}
