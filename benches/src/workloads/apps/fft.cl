// Fourier transforms of 1,024 complex points, each by one block in shared memory, in radix 2.

enum { STAGES = 10, POINTS = 1 << STAGES, THREADS = 256 };

kernel void transform(ulong count, global const float2 *restrict signals, global float2 *restrict spectra) {
    local float2 points[POINTS];
    size_t first = get_group_id(0) * POINTS, thread = get_local_id(0);
    for (size_t i = thread; i < POINTS; i += THREADS)
        points[__builtin_bitreverse32(i) >> (32 - STAGES)] = signals[first + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int stage = 0; stage < STAGES; stage++) {
        int span = 1 << stage;
        for (int butterfly = thread; butterfly < POINTS / 2; butterfly += THREADS) {
            int k = butterfly & (span - 1), i = ((butterfly >> stage) << (stage + 1)) + k;
            float cosine, sine = sincos(-M_PI_F * k / span, &cosine);
            float2 even = points[i], z = points[i + span];
            float2 odd = (float2)(z.x * cosine - z.y * sine, z.x * sine + z.y * cosine);
            points[i] = even + odd;
            points[i + span] = even - odd;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (size_t i = thread; i < POINTS; i += THREADS) spectra[first + i] = points[i];
}
