// The kernels of crates/kernels/src/cluster/, for points in the plane and dm <= 2 dc, with CUB's scans.
//
// It is built with --fmad=false, since those kernels are `strict`. The plain and the tuned rival share the source. The
// latter loads entries eight bytes at a time, unrolls the search, and has its block size measured.

#include <cfloat>
#include <cmath>
#include <cub/device/device_scan.cuh>

#include "entry.cuh"

constexpr unsigned EVEN_TILES = 1 << 23, RUN = 16, JUMP = 32, OUTLIER = ~0u - 1;

template <int ALIGNMENT> struct alignas(ALIGNMENT) AlignedEntry {
    float3 position;
    float value;
    unsigned row, tile_tag;
};

__device__ inline unsigned scramble(unsigned bits) {
    constexpr unsigned GOLDEN_RATIO = 0x9E3779B9;
    unsigned mixed = (bits ^ bits >> 16) * GOLDEN_RATIO;
    return (mixed ^ mixed >> 15) * GOLDEN_RATIO;
}

__device__ inline unsigned tag(int3 tile) { return (tile.x & 1023) | (tile.y & 1023) << 10 | (tile.z & 1023) << 20; }

struct Tiling {
    float tiles_per_unit, far;
    unsigned hashes;

    Tiling(float width, int points) : tiles_per_unit(1 / width), far(width * EVEN_TILES), hashes(points) {}

    __device__ int index(float x) const {
        float distance = fminf(fabsf(x), FLT_MAX);
        int index = distance < far ? unsigned(distance * tiles_per_unit)
                                   : EVEN_TILES + 1 + (__float_as_uint(distance) - __float_as_uint(far));
        return x < 0 ? -index : index;
    }

    __device__ int3 tile(float3 at) const { return {index(at.x), index(at.y), index(at.z)}; }

    __device__ int bucket(int3 tile) const {
        unsigned x = tile.x;
        return scramble(scramble(scramble(x / RUN) ^ tile.y) ^ tile.z) % hashes + x % RUN;
    }
};

struct Window {
    Tiling tiling;
    float3 reach;
    float radius;

    Window(Tiling tiling, float radius)
        : tiling(tiling), reach{nextafterf(radius, INFINITY), nextafterf(radius, INFINITY), 0}, radius(radius) {}

    template <typename Entry, typename Visit>
    __device__ void for_each(const unsigned *__restrict__ starts, const Entry *__restrict__ entries, float3 centre,
                             Visit visit) const {
        int3 first = tiling.tile({centre.x - reach.x, centre.y - reach.y, centre.z - reach.z});
        int3 last = tiling.tile({centre.x + reach.x, centre.y + reach.y, centre.z + reach.z});
        for (int z = first.z; z <= last.z; z++)
            for (int y = first.y; y <= last.y; y++)
                for (int x = first.x; x <= last.x; x++) {
                    auto look_at = [&](int slot) {
                        Entry entry = entries[slot];
                        float3 at = entry.position;
                        float3 offset = {at.x - centre.x, at.y - centre.y, at.z - centre.z};
                        if (entry.tile_tag == tag({x, y, z}) &&
                            fmaxf(fmaxf(fabsf(offset.x), fabsf(offset.y)), fabsf(offset.z)) <= radius)
                            visit(slot, entry, offset);
                    };
                    int bucket = tiling.bucket({x, y, z}), start = starts[bucket], end = starts[bucket + 1];
                    if constexpr (alignof(Entry) > alignof(float)) {
#pragma unroll 4
                        for (int slot = start; slot < end; slot++) look_at(slot);
                    } else {
                        for (int slot = start; slot < end; slot++) look_at(slot);
                    }
                }
    }
};

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <typename Entry>
__global__ void count_buckets(int n, Tiling tiling, const Entry *__restrict__ unsorted, unsigned *__restrict__ sizes,
                              unsigned *__restrict__ tickets) {
    int i = thread_index();
    if (i < n) tickets[i] = atomicAdd(&sizes[tiling.bucket(tiling.tile(unsorted[i].position))], 1);
}

template <typename Entry>
__global__ void fill_buckets(int n, Tiling tiling, const Entry *__restrict__ unsorted,
                             const unsigned *__restrict__ starts, const unsigned *__restrict__ tickets,
                             unsigned *__restrict__ members) {
    int i = thread_index();
    if (i < n) members[starts[tiling.bucket(tiling.tile(unsorted[i].position))] + tickets[i]] = i;
}

template <typename Entry>
__global__ void order_buckets(int n, Tiling tiling, const Entry *__restrict__ unsorted,
                              const unsigned *__restrict__ starts, const unsigned *__restrict__ members,
                              Entry *__restrict__ sorted) {
    int i = thread_index();
    if (i >= n) return;
    unsigned member = members[i];
    Entry entry = unsorted[member];
    int3 tile = tiling.tile(entry.position);
    int bucket = tiling.bucket(tile), slot = starts[bucket];
    for (int other = slot, end = starts[bucket + 1]; other < end; other++) slot += members[other] < member;
    entry.tile_tag = tag(tile);
    sorted[slot] = entry;
}

template <typename Entry>
__global__ void density(int n, Window window, const unsigned *__restrict__ starts, const Entry *__restrict__ entries,
                        Entry *__restrict__ measured) {
    int slot = thread_index();
    if (slot >= n) return;
    Entry point = entries[slot];
    float sum = 0;
    auto add = [&](int, const Entry &other, float3) { sum += 0.5f * other.value; };
    window.for_each(starts, entries, point.position, add);
    point.value = sum + 0.5f * point.value;
    measured[slot] = point;
}

template <typename Entry>
__global__ void nearest_denser(int n, Window window, const unsigned *__restrict__ starts,
                               const Entry *__restrict__ entries, unsigned *__restrict__ leaders) {
    int slot = thread_index();
    if (slot >= n) return;
    Entry point = entries[slot];
    unsigned leader = slot, leader_row = ~0u;
    float leader_distance = INFINITY;
    window.for_each(starts, entries, point.position, [&](int other_slot, const Entry &other, float3 offset) {
        float distance = offset.x * offset.x + offset.y * offset.y + offset.z * offset.z;
        bool is_nearer = distance < leader_distance || (distance == leader_distance && other.row < leader_row);
        bool is_denser = other.value > point.value || (other.value == point.value && other.row > point.row);
        if (is_nearer && is_denser) leader = other_slot, leader_distance = distance, leader_row = other.row;
    });
    leaders[slot] = leader;
}

template <typename Entry>
__global__ void mark_seeds(int n, float rhoc, const Entry *__restrict__ entries, const unsigned *__restrict__ leaders,
                           unsigned *__restrict__ seeds) {
    int slot = thread_index();
    if (slot < n && leaders[slot] == slot && entries[slot].value >= rhoc) seeds[entries[slot].row] = 1;
}

__global__ void shorten_chains(int n, const unsigned *__restrict__ leaders, unsigned *__restrict__ shortened) {
    int slot = thread_index();
    if (slot >= n) return;
    unsigned reached = slot;
    for (int link = 0; link < JUMP; link++) {
        unsigned leader = leaders[reached];
        if (leader == reached) break;
        reached = leader;
    }
    shortened[slot] = reached;
}

template <typename Entry>
__global__ void assign(int n, const Entry *__restrict__ entries, const unsigned *__restrict__ heads,
                       const unsigned *__restrict__ seeds, const unsigned *__restrict__ numbers,
                       unsigned *__restrict__ labels) {
    int slot = thread_index();
    if (slot >= n) return;
    unsigned row = entries[slot].row, head = entries[heads[slot]].row;
    labels[row] = seeds[head] == 1 ? 2 * numbers[head] + (row == head) : OUTLIER;
}

enum Step { BINNING = 1, DENSITY = 2, FOLLOWING = 4, ASSIGNMENT = 8, WHOLE = 15 };

template <int STEPS, int ALIGNMENT, int BLOCK>
void launch(cudaStream_t stream, int n, float dc, float rhoc, float dm, const void *unsorted_entries,
            void *sorted_entries, unsigned *starts, void *measured_entries, unsigned *leaders, unsigned *labels,
            char *scratch, size_t bytes) {
    using Entry = AlignedEntry<ALIGNMENT>;
    auto unsorted = (const Entry *)unsorted_entries;
    auto sorted = (Entry *)sorted_entries, measured = (Entry *)measured_entries;
    Tiling tiling(dc, n);
    int blocks = blocks_for(n, BLOCK);

    if (STEPS & BINNING) {
        Workspace space{scratch, bytes};
        int counters = n + RUN + 1;
        auto sizes = space.take<unsigned>(counters), tickets = space.take<unsigned>(n);
        auto members = space.take<unsigned>(n);
        check(cudaMemsetAsync(sizes, 0, counters * sizeof(unsigned), stream));
        count_buckets<<<blocks, BLOCK, 0, stream>>>(n, tiling, unsorted, sizes, tickets);
        check(cub::DeviceScan::ExclusiveSum(space.start, space.bytes, sizes, starts, counters, stream));
        fill_buckets<<<blocks, BLOCK, 0, stream>>>(n, tiling, unsorted, starts, tickets, members);
        order_buckets<<<blocks, BLOCK, 0, stream>>>(n, tiling, unsorted, starts, members, sorted);
    }
    if (STEPS & DENSITY) density<<<blocks, BLOCK, 0, stream>>>(n, Window(tiling, dc), starts, sorted, measured);
    if (STEPS & FOLLOWING)
        nearest_denser<<<blocks, BLOCK, 0, stream>>>(n, Window(tiling, dm), starts, measured, leaders);
    if (STEPS & ASSIGNMENT) {
        Workspace space{scratch, bytes};
        auto seeds = space.take<unsigned>(n), numbers = space.take<unsigned>(n);
        auto shortened = space.take<unsigned>(n), spare = space.take<unsigned>(n);
        check(cudaMemsetAsync(seeds, 0, n * sizeof(unsigned), stream));
        mark_seeds<<<blocks, BLOCK, 0, stream>>>(n, rhoc, measured, leaders, seeds);
        check(cub::DeviceScan::ExclusiveSum(space.start, space.bytes, seeds, numbers, n, stream));
        const unsigned *heads = leaders;
        for (int longest_chain = n; longest_chain > 1; longest_chain = blocks_for(longest_chain, JUMP)) {
            shorten_chains<<<blocks, BLOCK, 0, stream>>>(n, heads, shortened);
            heads = shortened;
            std::swap(shortened, spare);
        }
        assign<<<blocks, BLOCK, 0, stream>>>(n, measured, heads, seeds, numbers, labels);
    }
}

#define BOTH_RIVALS(name, STEPS)                                                                                       \
    ENTRY(name##_plain, launch<STEPS, 4, 256>)                                                                         \
    ENTRY(name##_tuned, launch<STEPS, 8, 64>, launch<STEPS, 8, 128>, launch<STEPS, 8, 256>, launch<STEPS, 8, 512>,     \
          launch<STEPS, 4, 128>, launch<STEPS, 4, 256>)

BOTH_RIVALS(whole, WHOLE)
BOTH_RIVALS(binning, BINNING)
BOTH_RIVALS(density, DENSITY)
BOTH_RIVALS(following, FOLLOWING)
BOTH_RIVALS(assignment, ASSIGNMENT)
