// Charged tracks and their Jacobians cross the map of a magnetic field, by fourth-order Runge-Kutta steps in z.

#include "entry.cuh"
#include "vectors.cuh"

struct Track {
    float4 state, by_tx, by_ty, by_charge;

    __device__ Track plus(const Track &rate, float step) const {
        return {state + rate.state * step, by_tx + rate.by_tx * step, by_ty + rate.by_ty * step,
                by_charge + rate.by_charge * step};
    }

    __device__ Track rate(float charge, float4 b) const {
        float tx = state.z, ty = state.w;
        float squared = 1 + tx * tx + ty * ty, path = sqrtf(squared);
        float bend_x = path * (ty * (tx * b.x + b.z) - (1 + tx * tx) * b.y);
        float bend_y = path * ((1 + ty * ty) * b.x - tx * (ty * b.y + b.z));
        float xx = bend_x * tx / squared + path * (ty * b.x - 2 * tx * b.y);
        float xy = bend_x * ty / squared + path * (tx * b.x + b.z);
        float yx = bend_y * tx / squared - path * (ty * b.y + b.z);
        float yy = bend_y * ty / squared + path * (2 * ty * b.x - tx * b.y);
        auto vary = [&](float4 d) {
            return float4{d.z, d.w, charge * (xx * d.z + xy * d.w), charge * (yx * d.z + yy * d.w)};
        };
        return {{tx, ty, charge * bend_x, charge * bend_y}, vary(by_tx), vary(by_ty),
                vary(by_charge) + float4{0, 0, bend_x, bend_y}};
    }
};

struct Place {
    int node;
    float share;
};

__device__ Place locate(float coordinate, int nodes) {
    float scaled = fminf(fmaxf(coordinate, 0), 1) * (nodes - 1);
    int node = min(int(scaled), nodes - 2);
    return {node, scaled - node};
}

__device__ float4 mix(float4 a, float4 b, float share) { return a + (b - a) * share; }

__device__ float4 field_at(const float4 *map, int nodes, float x, float y, float z) {
    Place i = locate(x, nodes), j = locate(y, nodes), k = locate(z, nodes);
    auto on_edge = [&](int first) { return mix(map[first], map[first + 1], i.share); };
    auto on_face = [&](int first) { return mix(on_edge(first), on_edge(first + nodes), j.share); };
    int corner = (k.node * nodes + j.node) * nodes + i.node;
    return mix(on_face(corner), on_face(corner + nodes * nodes), k.share);
}

__global__ void propagate(int count, int steps, int nodes, const float4 *__restrict__ map,
                          const float4 *__restrict__ starts, const float *__restrict__ charges,
                          Track *__restrict__ ends) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    Track track = {starts[i], {0, 0, 1, 0}, {0, 0, 0, 1}, {0, 0, 0, 0}};
    float charge = charges[i], h = 1.0f / steps;
    auto rate = [&](const Track &at, float z) {
        return at.rate(charge, field_at(map, nodes, at.state.x, at.state.y, z));
    };
    for (int step = 0; step < steps; step++) {
        float z = step * h;
        Track k1 = rate(track, z);
        Track k2 = rate(track.plus(k1, 0.5f * h), z + 0.5f * h);
        Track k3 = rate(track.plus(k2, 0.5f * h), z + 0.5f * h);
        Track k4 = rate(track.plus(k3, h), z + h);
        track = track.plus(k1.plus(k2, 2).plus(k3, 2).plus(k4, 1), h / 6);
    }
    ends[i] = track;
}

void launch(cudaStream_t stream, int count, int steps, int nodes, const float4 *map, const float4 *starts,
            const float *charges, Track *ends) {
    propagate<<<blocks_for(count, 256), 256, 0, stream>>>(count, steps, nodes, map, starts, charges, ends);
}

ENTRY(runge_kutta_plain, launch)
