// Connected pixels in each module of a detector: a block lists a module's pixels by column, and joins neighbours.

enum { COLUMNS = 416, MOST_PIXELS = 1536, THREADS = 256 };

typedef struct { ushort row, place; } Member;

static void unite(local uint *parents, uint earlier, uint later) {
    while (earlier < later) {
        uint parent = atomic_min(&parents[later], earlier);
        if (parent >= later) return;
        later = max(earlier, parent);
        earlier = min(earlier, parent);
    }
}

kernel void find_clusters(ulong modules, global const uint *restrict module_starts, global const ushort *restrict rows,
                          global const ushort *restrict columns, global uint *restrict labels,
                          global uint *restrict counts) {
    // A column's count, then its end, and after the filling its start.
    local uint offsets[COLUMNS + 1], parents[MOST_PIXELS];
    local Member members[MOST_PIXELS];
    size_t module = get_group_id(0), thread = get_local_id(0);
    size_t first = module_starts[module], len = module_starts[module + 1] - first;

    for (size_t column = thread; column <= COLUMNS; column += THREADS) offsets[column] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t i = thread; i < len; i += THREADS) atomic_inc(&offsets[columns[first + i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    // A group runs on one core, where the cheapest scan is one thread's.
    if (thread == 0) {
        for (uint column = 0, end = 0; column <= COLUMNS; column++) offsets[column] = end += offsets[column];
        counts[module] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (size_t i = thread; i < len; i += THREADS) {
        members[atomic_dec(&offsets[columns[first + i]]) - 1] = (Member){rows[first + i], i};
        parents[i] = i;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t i = thread; i < len; i += THREADS) {
        int row = rows[first + i], column = columns[first + i], last = offsets[min(column + 2, COLUMNS)];
        for (int slot = offsets[max(column - 1, 0)]; slot < last; slot++)
            if (abs(members[slot].row - row) <= 1) unite(parents, members[slot].place, i);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t i = thread; i < len; i += THREADS) {
        uint root = i;
        while (parents[root] != root) root = parents[root];
        labels[first + i] = first + root;
        if (root == i) atomic_inc(&counts[module]);
    }
}
