// The counts behind a two-point correlation function: a histogram of the distances between two catalogues.

enum { BINS = 24 };

// OpenCL's own `float3` takes 16 bytes.
typedef struct { float x, y, z; } Point;

// As Rust's `partition_point`, it has no branch that depends on the data.
static size_t bin_of(size_t edge_count, global const float *edges, float squared) {
    size_t low = 0;
    for (size_t left = edge_count; left > 1; left -= left / 2) low += edges[low + left / 2] <= squared ? left / 2 : 0;
    return low + (edges[low] <= squared);
}

kernel void count_pairs(ulong count, ulong other_count, ulong edge_count, global const float *restrict edges,
                        global const Point *restrict galaxies, global const Point *restrict others,
                        global uint *restrict histograms) {
    local uint counts[BINS];
    size_t i = get_global_id(0), thread = get_local_id(0);
    if (thread < BINS) counts[thread] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < count) {
        Point galaxy = galaxies[i];
        for (size_t j = 0; j < other_count; j++) {
            float x = others[j].x - galaxy.x, y = others[j].y - galaxy.y, z = others[j].z - galaxy.z;
            atomic_inc(&counts[bin_of(edge_count, edges, x * x + y * y + z * z)]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < BINS) histograms[get_group_id(0) * BINS + thread] = counts[thread];
}
