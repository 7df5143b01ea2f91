// A sparse matrix times a vector, with a warp for each row.

enum { WARP = 32, THREADS = 256 };

// PoCL has sub-groups only from version 4, so a warp's sum goes through local memory, with one barrier.
kernel void multiply(ulong rows, global const uint *restrict starts, global const uint *restrict columns,
                     global const float *restrict values, global const float *restrict x, global float *restrict y) {
    local float sums[THREADS];
    size_t row = get_global_id(0) / WARP, thread = get_local_id(0), lane = thread % WARP;
    float sum = 0;
    if (row < rows)
        for (size_t j = starts[row] + lane, end = starts[row + 1]; j < end; j += WARP) sum += values[j] * x[columns[j]];
    sums[thread] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0 && row < rows) {
        float16 sixteen = vload16(0, &sums[thread]) + vload16(1, &sums[thread]);
        float8 eight = sixteen.lo + sixteen.hi;
        float4 four = eight.lo + eight.hi;
        y[row] = (four.x + four.z) + (four.y + four.w);
    }
}
