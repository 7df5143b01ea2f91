// The stream kernels, transpose and n-body in OpenCL C. The build defines `real` and `real4`.
//
// Every kernel takes the same parameters, so that one piece of host code launches them all.

#define PARAMETERS \
    __global const real *restrict x, __global const real *restrict y, __global real *restrict out, \
    const real scalar, const ulong width, const ulong height

#define BLOCK 256
#define TILE 32
#define ROWS 8

// The global size is the length, so these four need no guard, and vectorise without masks.

__kernel void stream_copy(PARAMETERS) {
    size_t i = get_global_id(0);
    out[i] = x[i];
}

__kernel void stream_scale(PARAMETERS) {
    size_t i = get_global_id(0);
    out[i] = scalar * x[i];
}

__kernel void stream_add(PARAMETERS) {
    size_t i = get_global_id(0);
    out[i] = x[i] + y[i];
}

__kernel void stream_triad(PARAMETERS) {
    size_t i = get_global_id(0);
    out[i] = x[i] + scalar * y[i];
}

__kernel void stream_dot(PARAMETERS) {
    __local real sums[BLOCK];
    size_t thread = get_local_id(0);

    real sum = 0;
    for (size_t i = get_global_id(0); i < width; i += get_global_size(0)) sum += x[i] * y[i];
    sums[thread] = sum;

    for (size_t stride = BLOCK / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (thread < stride) sums[thread] += sums[thread + stride];
    }
    if (thread == 0) out[get_group_id(0)] = sums[0];
}

__kernel void transpose(PARAMETERS) {
    __local real tile[TILE][TILE + 1];
    size_t left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    size_t tx = get_local_id(0), ty = get_local_id(1);

    for (size_t row = 0; row < TILE; row += ROWS)
        if (left + tx < width && top + ty + row < height) tile[ty + row][tx] = x[(top + ty + row) * width + left + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t row = 0; row < TILE; row += ROWS)
        if (left + ty + row < width && top + tx < height) out[(left + ty + row) * height + top + tx] = tile[tx][ty + row];
}

__kernel void nbody(PARAMETERS) {
    __global const real4 *bodies = (__global const real4 *)x;
    size_t i = get_global_id(0);
    real4 own = bodies[i];
    real sum_x = 0, sum_y = 0, sum_z = 0;
    for (size_t j = 0; j < width; j++) {
        real4 other = bodies[j];
        real dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        real squared = dx * dx + dy * dy + dz * dz + scalar;
        real pull = other.w / (squared * sqrt(squared));
        sum_x += dx * pull;
        sum_y += dy * pull;
        sum_z += dz * pull;
    }
    ((__global real4 *)out)[i] = (real4)(sum_x, sum_y, sum_z, 0);
}
