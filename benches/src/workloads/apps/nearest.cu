// The eight nearest points to each query, by brute force. A thread keeps its best in a sorted array.

#include <cmath>

#include "entry.cuh"
#include "vectors.cuh"

constexpr int KEPT = 8;

struct Neighbour {
    float squared_distance;
    int index;
};

__global__ void search(int count, int among, const float3 *__restrict__ queries, const float3 *__restrict__ points,
                       int *__restrict__ nearest) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float3 query = queries[i];
    Neighbour best[KEPT];
    for (int place = 0; place < KEPT; place++) best[place] = {INFINITY, 0};
    for (int j = 0; j < among; j++) {
        float3 apart = points[j] - query;
        float squared_distance = dot(apart, apart);
        if (squared_distance < best[KEPT - 1].squared_distance) {
            int place = KEPT - 1;
            for (; place > 0 && best[place - 1].squared_distance > squared_distance; place--)
                best[place] = best[place - 1];
            best[place] = {squared_distance, j};
        }
    }
    for (int place = 0; place < KEPT; place++) nearest[i * KEPT + place] = best[place].index;
}

void launch(cudaStream_t stream, int count, int among, const float3 *queries, const float3 *points, int *nearest) {
    search<<<blocks_for(count, 256), 256, 0, stream>>>(count, among, queries, points, nearest);
}

ENTRY(nearest_plain, launch)
