// The helix, its scattering and the filter of crates/kernels/src/tracking/chain/{physics,kalman}.rs, formula for formula.

#pragma once

constexpr float PI = 3.14159265f, PION_MASS = 0.1395704f;

__device__ inline float square(float x) { return x * x; }

__device__ inline float wrap(float angle) {
    return angle > PI ? angle - 2 * PI : angle < -PI ? angle + 2 * PI : angle;
}

__device__ inline float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }

__device__ inline float length_squared(float2 v) { return v.x * v.x + v.y * v.y; }

__device__ inline float curvature_through(float2 a, float2 b, float2 c) {
    float2 first = b - a, second = c - b;
    float lengths = sqrtf(length_squared(first) * length_squared(second) * length_squared(c - a));
    return 2.0f * (first.x * second.y - first.y * second.x) / lengths;
}

__device__ inline float arc_over(float chord, float curvature) {
    return 3.0f * chord / (2.0f + sqrtf(fmaxf(1.0f - square(0.5f * chord * curvature), 0.0f)));
}

struct Pion {
    float inverse_beta_squared, strength, steepness;

    __device__ static Pion with(float inverse_pt, float slope) {
        float steepness = 1.0f + square(slope);
        float inverse_p_squared = square(inverse_pt) / steepness;
        float inverse_beta_squared = 1.0f + square(PION_MASS) * inverse_p_squared;
        return {inverse_beta_squared, square(0.0136f) * inverse_p_squared * inverse_beta_squared, steepness};
    }

    __device__ float deflection(float thickness, float cosine) const {
        float path = thickness * sqrtf(steepness) / cosine;
        return strength * path * square(1.0f + 0.038f * logf(fmaxf(path * inverse_beta_squared, 1e-9f)));
    }
};

struct Varying {
    float value, by_moment, by_curvature;

    __device__ Varying since(Varying earlier) const {
        return {value - earlier.value, by_moment - earlier.by_moment, by_curvature - earlier.by_curvature};
    }
};

struct Crossing {
    Varying azimuth, path;
    float cosine;
};

struct Perigee {
    float pt, phi, eta, d0, z0;
};

enum Parameter { AZIMUTH, Z, MOMENT, SLOPE, CURVATURE, PARAMETERS };

struct Filter {
    float state[PARAMETERS];
    // Only the lower triangle is used.
    float covariance[PARAMETERS][PARAMETERS];
    float chi2;

    __device__ float at(int i, int j) const { return j <= i ? covariance[i][j] : covariance[j][i]; }

    __device__ bool cross(float radius, Crossing &crossing) const {
        float moment = state[MOMENT], curvature = state[CURVATURE];
        float half_square = 0.5f * square(radius);
        float across = moment + curvature * half_square;
        float along_squared = (radius - across) * (radius + across);
        float stretch = 1.0f - 2.0f * curvature * moment;
        if (along_squared < 1e-3f * half_square || stretch < 0.1f) return false;
        float along = sqrtf(along_squared);
        float per_along = 1.0f / along, per_stretch = 1.0f / stretch;

        float turn = atan2f(curvature * along, 1.0f - curvature * across);
        float path = fabsf(turn) > 1e-9f ? turn / curvature : along;
        float path_by_moment = (2.0f * curvature * half_square - across) * per_along * per_stretch;
        float lag = fabsf(turn) > 0.1f ? (along * per_stretch - path) / curvature
                                       : along * (moment - curvature * along_squared * (1.0f / 6.0f));
        float azimuth_by_moment = curvature * path_by_moment - per_along;
        crossing.azimuth = {turn - atan2f(across, along), azimuth_by_moment,
                            along * per_stretch + half_square * azimuth_by_moment};
        crossing.path = {path, path_by_moment, lag + half_square * path_by_moment};
        crossing.cosine = along / radius;
        return true;
    }

    __device__ void transport(const Crossing &from, const Crossing &to) {
        Varying azimuth = to.azimuth.since(from.azimuth), path = to.path.since(from.path);
        float slope = state[SLOPE];
        state[AZIMUTH] += azimuth.value;
        state[Z] += slope * path.value;
        const float jacobian[PARAMETERS][PARAMETERS] = {
            {1, 0, azimuth.by_moment, 0, azimuth.by_curvature},
            {0, 1, slope * path.by_moment, path.value, slope * path.by_curvature},
            {0, 0, 1, 0, 0},
            {0, 0, 0, 1, 0},
            {0, 0, 0, 0, 1},
        };
        float left[PARAMETERS][PARAMETERS];
#pragma unroll
        for (int i = 0; i < PARAMETERS; i++)
#pragma unroll
            for (int j = 0; j < PARAMETERS; j++) {
                left[i][j] = jacobian[i][0] * at(0, j);
#pragma unroll
                for (int k = 1; k < PARAMETERS; k++) left[i][j] += jacobian[i][k] * at(k, j);
            }
#pragma unroll
        for (int i = 0; i < PARAMETERS; i++)
#pragma unroll
            for (int j = 0; j <= i; j++) {
                covariance[i][j] = left[i][0] * jacobian[j][0];
#pragma unroll
                for (int k = 1; k < PARAMETERS; k++) covariance[i][j] += left[i][k] * jacobian[j][k];
            }
    }

    __device__ void scatter(float radius, float cosine, float variance) {
        float steepness = 1.0f + square(state[SLOPE]), bend = state[CURVATURE] * state[SLOPE];
        const float upwards[PARAMETERS] = {0, 0, -0.5f * square(radius) * bend, steepness, bend};
#pragma unroll
        for (int i = 0; i < PARAMETERS; i++)
#pragma unroll
            for (int j = 0; j <= i; j++) covariance[i][j] += variance * upwards[i] * upwards[j];
        covariance[MOMENT][MOMENT] += variance * steepness * square(radius * cosine);
    }

    template <Parameter WHICH> __device__ float measure(float value, float variance) {
        float column[PARAMETERS];
#pragma unroll
        for (int i = 0; i < PARAMETERS; i++) column[i] = at(i, WHICH);
        float residual = value - state[WHICH], total = column[WHICH] + variance, weight = 1.0f / total;
        chi2 += square(residual) * weight;
#pragma unroll
        for (int i = 0; i < PARAMETERS; i++) {
            state[i] += column[i] * weight * residual;
#pragma unroll
            for (int j = 0; j <= i; j++) {
                if (i == WHICH || j == WHICH) covariance[i][j] *= variance * weight;
                else covariance[i][j] -= column[i] * weight * column[j];
            }
        }
        return total / variance;
    }

    __device__ void perigee(float inverse_pt_per_curvature, Perigee &values, Perigee &sigmas) const {
        auto sigma = [&](int i) { return sqrtf(fmaxf(covariance[i][i], 0.0f)); };
        float moment = state[MOMENT], slope = state[SLOPE], curvature = state[CURVATURE];
        float pt = 1.0f / fmaxf(fabsf(curvature) * inverse_pt_per_curvature, 1e-9f);
        float root = sqrtf(fmaxf(1.0f - 2.0f * curvature * moment, 0.1f));
        values = {pt, state[AZIMUTH], asinhf(slope), -2.0f * moment / (1.0f + root), state[Z]};
        sigmas = {square(pt) * inverse_pt_per_curvature * sigma(CURVATURE), sigma(AZIMUTH),
                  sigma(SLOPE) / sqrtf(1.0f + square(slope)), sigma(MOMENT) / root, sigma(Z)};
    }
};
