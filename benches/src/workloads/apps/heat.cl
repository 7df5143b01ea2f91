// Three steps of heat flow in an insulated plate, by the five-point stencil on a tile in shared memory.

enum { COLUMNS = 32, ROWS = 8 };

static void conduct(local float (*tile)[COLUMNS + 2], long width, long height, float rate,
                    global const float *restrict old, global float *restrict next) {
    long left = get_group_id(0) * COLUMNS, top = get_group_id(1) * ROWS;
    for (long i = get_local_id(1); i < ROWS + 2; i += ROWS)
        for (long j = get_local_id(0); j < COLUMNS + 2; j += COLUMNS)
            tile[i][j] = old[clamp(top + i - 1, 0L, height - 1) * width + clamp(left + j - 1, 0L, width - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    long x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) {
        long i = get_local_id(1) + 1, j = get_local_id(0) + 1;
        float around = tile[i - 1][j] + tile[i + 1][j] + tile[i][j - 1] + tile[i][j + 1];
        next[y * width + x] = tile[i][j] + rate * (around - 4 * tile[i][j]);
    }
}

#define STEP(name, old, next) \
    kernel void name(long width, long height, float rate, global const float *restrict start, \
                     global float *restrict spare, global float *restrict end) { \
        local float tile[ROWS + 2][COLUMNS + 2]; \
        conduct(tile, width, height, rate, old, next); \
    }

STEP(first, start, end)
STEP(second, end, spare)
STEP(third, spare, end)
