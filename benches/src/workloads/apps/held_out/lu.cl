// LU factorisation of small matrices that need no pivoting, each by one block in shared memory.

enum { LARGEST = 48, SIDE = 16 };

kernel void factorise(ulong count, ulong order, global const float *restrict matrices, global float *restrict factors) {
    local float a[LARGEST][LARGEST + 1];
    size_t first = get_group_id(0) * order * order, x = get_local_id(0), y = get_local_id(1);
    for (size_t row = y; row < order; row += SIDE)
        for (size_t column = x; column < order; column += SIDE) a[row][column] = matrices[first + row * order + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t pivot = 0; pivot < order - 1; pivot++) {
        size_t own = pivot + 1 + y * SIDE + x;
        if (own < order) a[own][pivot] /= a[pivot][pivot];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t row = pivot + 1 + y; row < order; row += SIDE)
            for (size_t column = pivot + 1 + x; column < order; column += SIDE)
                a[row][column] -= a[row][pivot] * a[pivot][column];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (size_t row = y; row < order; row += SIDE)
        for (size_t column = x; column < order; column += SIDE) factors[first + row * order + column] = a[row][column];
}
