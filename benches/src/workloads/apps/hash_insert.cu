// Distinct keys and their rows go into a hash table with linear probing, whose capacity is a power of two.

#include "entry.cuh"

constexpr unsigned EMPTY = 0;

__device__ unsigned scrambled(unsigned key) {
    key = (key ^ (key >> 16)) * 0x85EBCA6B;
    key = (key ^ (key >> 13)) * 0xC2B2AE35;
    return key ^ (key >> 16);
}

__global__ void insert(int count, int capacity, const unsigned *__restrict__ keys, unsigned *__restrict__ slots,
                       int *__restrict__ rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= count) return;
    unsigned key = keys[row];
    int mask = capacity - 1, slot = scrambled(key) & mask;
    while (atomicCAS(&slots[slot], EMPTY, key) != EMPTY) slot = (slot + 1) & mask;
    rows[slot] = row;
}

void launch(cudaStream_t stream, int count, int capacity, const unsigned *keys, unsigned *slots, int *rows) {
    check(cudaMemsetAsync(slots, EMPTY, capacity * sizeof *slots, stream));
    insert<<<blocks_for(count, 256), 256, 0, stream>>>(count, capacity, keys, slots, rows);
}

ENTRY(hash_insert_plain, launch)
