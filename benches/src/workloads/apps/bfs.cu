// Breadth-first search of a directed graph from its first vertex, with a launch for each level.

#include "entry.cuh"

constexpr int UNSEEN = -1;

__global__ void begin(int count, int *__restrict__ levels) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex < count) levels[vertex] = vertex == 0 ? 0 : UNSEEN;
}

// Threads that race for a vertex all write the same level.
__global__ void expand(int count, int level, const int *__restrict__ starts, const int *__restrict__ targets,
                       int *__restrict__ levels) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= count || levels[vertex] != level) return;
    for (int edge = starts[vertex], end = starts[vertex + 1]; edge < end; edge++) {
        int target = targets[edge];
        if (levels[target] == UNSEEN) levels[target] = level + 1;
    }
}

void launch(cudaStream_t stream, int count, int depth, const int *starts, const int *targets, int *levels) {
    int blocks = blocks_for(count, 256);
    begin<<<blocks, 256, 0, stream>>>(count, levels);
    for (int level = 0; level < depth; level++)
        expand<<<blocks, 256, 0, stream>>>(count, level, starts, targets, levels);
}

ENTRY(bfs_plain, launch)
