// Sorts each row of a table of keys by a bitonic network, with one block in shared memory.

enum { LONGEST = 2048, THREADS = 256 };

kernel void sort_rows(ulong rows, ulong len, global const uint *restrict unsorted, global uint *restrict sorted) {
    local uint keys[LONGEST];
    size_t first = get_group_id(0) * len, thread = get_local_id(0);
    for (size_t i = thread; i < len; i += THREADS) keys[i] = unsorted[first + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t run = 2; run <= len; run *= 2) {
        for (size_t stride = run / 2; stride > 0; stride /= 2) {
            for (size_t pair = thread; pair < len / 2; pair += THREADS) {
                size_t low = 2 * pair - (pair & (stride - 1));
                uint a = keys[low], b = keys[low + stride];
                if ((a > b) == ((low & run) == 0)) keys[low] = b, keys[low + stride] = a;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    for (size_t i = thread; i < len; i += THREADS) sorted[first + i] = keys[i];
}
