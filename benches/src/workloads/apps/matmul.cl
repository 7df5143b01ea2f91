// A dense matrix product through tiles in shared memory, with 8 x 8 results for each thread.

enum { TILE = 128, STEP = 8, OWN = 8, THREADS = (TILE / OWN) * (TILE / OWN) };

kernel void multiply(ulong height, ulong width, ulong depth, global const float *restrict a,
                     global const float *restrict b, global float *restrict c) {
    local float a_tile[STEP][TILE], b_tile[STEP][TILE];
    size_t top = get_group_id(1) * TILE, left = get_group_id(0) * TILE, thread = get_local_id(0);
    size_t row = thread / (TILE / OWN) * OWN, column = thread % (TILE / OWN) * OWN;

    float sums[OWN][OWN] = {0};
    for (size_t start = 0; start < depth; start += STEP) {
#pragma unroll
        for (size_t part = 0; part < TILE * STEP / THREADS; part++) {
            size_t e = part * THREADS + thread;
            a_tile[e % STEP][e / STEP] = a[(top + e / STEP) * depth + start + e % STEP];
            b_tile[e / TILE][e % TILE] = b[(start + e / TILE) * width + left + e % TILE];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (size_t k = 0; k < STEP; k++)
#pragma unroll
            for (size_t i = 0; i < OWN; i++)
#pragma unroll
                for (size_t j = 0; j < OWN; j++) sums[i][j] += a_tile[k][row + i] * b_tile[k][column + j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (size_t i = 0; i < OWN; i++)
        for (size_t j = 0; j < OWN; j++) c[(top + row + i) * width + left + column + j] = sums[i][j];
}
