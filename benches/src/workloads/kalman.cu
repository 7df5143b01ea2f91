// The track fit of crates/kernels/src/tracking/chain/fit.rs, on the same buffers.

#include "entry.cuh"
#include "kalman_filter.cuh"

constexpr int MAX_LAYERS = 16;
constexpr unsigned NO_HIT = ~0u, REJECTED = ~0u;
constexpr float SEED_DOUBT = 1000, MAX_SIGMAS = 6;

struct Surface {
    float radius, thickness, azimuth_variance, z_variance;
    float cuts_of_the_search[24];
};

// The buffers are aligned for wider loads than the fields alone would allow, which the tuned fit declares.
template <int ALIGNMENT> struct alignas(ALIGNMENT) AlignedPoint {
    float2 transverse;
    float z, azimuth;
    unsigned hit, layer, first_bin, bin;
};

template <int ALIGNMENT> struct alignas(ALIGNMENT) AlignedCandidate {
    unsigned points[MAX_LAYERS];
};

struct Track {
    int charge;
    Perigee perigee, sigma;
    float chi2;
    unsigned ndf, hits[MAX_LAYERS];
};

// Starts the filter at the outermost point, and returns the cost that offsets its doubt.
template <typename Point>
__device__ float seed(float inverse_pt_per_curvature, float least_curvature, const Surface *__restrict__ surfaces,
                      Point inner, Point middle, Point outer, Filter &filter, Pion &pion) {
    float curvature = curvature_through(inner.transverse, middle.transverse, outer.transverse);
    float2 end = outer.transverse, step = outer.transverse - middle.transverse;
    float chord = sqrtf(length_squared(step));
    float slope = (outer.z - middle.z) / arc_over(chord, curvature);
    pion = Pion::with(fmaxf(fabsf(curvature), least_curvature) * inverse_pt_per_curvature, slope);

    float sine = 0.5f * curvature * chord, cosine = sqrtf(fmaxf(1.0f - square(sine), 0.0f));
    float across = ((end.x * step.y - end.y * step.x) * cosine + (end.x * step.x + end.y * step.y) * sine) / chord;
    const Surface &last = surfaces[outer.layer];
    float half_square = 0.5f * square(last.radius);

    float azimuth_diffusion = pion.strength * sqrtf(pion.steepness) * pion.steepness;
    float slope_diffusion = azimuth_diffusion * pion.steepness;
    float per_length_squared = square(4.0f / (last.radius - surfaces[inner.layer].radius));
    float direction_doubt = 0, slope_doubt = 0;
    for (int layer = 0; layer <= int(outer.layer); layer++) {
        const Surface &surface = surfaces[layer];
        float rphi_variance = surface.azimuth_variance * square(surface.radius);
        direction_doubt += SEED_DOUBT * (surface.thickness * azimuth_diffusion + rphi_variance * per_length_squared);
        slope_doubt += SEED_DOUBT * (surface.thickness * slope_diffusion + surface.z_variance * per_length_squared);
    }
    float curvature_doubt = direction_doubt * per_length_squared;

    filter = {{0, outer.z, across - curvature * half_square, slope, curvature}};
    filter.covariance[AZIMUTH][AZIMUTH] = last.azimuth_variance;
    filter.covariance[Z][Z] = last.z_variance;
    filter.covariance[MOMENT][MOMENT] = direction_doubt * square(last.radius) + curvature_doubt * square(half_square);
    filter.covariance[SLOPE][SLOPE] = slope_doubt;
    filter.covariance[CURVATURE][MOMENT] = -curvature_doubt * half_square;
    filter.covariance[CURVATURE][CURVATURE] = curvature_doubt;
    return -logf(direction_doubt * slope_doubt * curvature_doubt);
}

// The candidate's rank. The track is written unless that is REJECTED.
template <typename Point, typename Candidate>
__device__ unsigned fit(float inverse_pt_per_curvature, float least_curvature, int layers,
                        const Surface *__restrict__ surfaces, const Point *__restrict__ points,
                        const Candidate &candidate, Track &track) {
    int first = 0, last = layers - 1;
    while (candidate.points[first] == NO_HIT) first++;
    while (candidate.points[last] == NO_HIT) last--;
    auto centrality = [&](int layer) {
        return (surfaces[layer].radius - surfaces[first].radius) * (surfaces[last].radius - surfaces[layer].radius);
    };
    int middle = first;
    for (int layer = first + 1; layer < last; layer++)
        if (candidate.points[layer] != NO_HIT && centrality(layer) > centrality(middle)) middle = layer;

    Point outer = points[candidate.points[last]];
    Filter filter;
    Pion pion;
    float cost = seed(inverse_pt_per_curvature, least_curvature, surfaces, points[candidate.points[first]],
                      points[candidate.points[middle]], outer, filter, pion);
    unsigned hits = 1;
    for (int layer = outer.layer; layer >= 0; layer--) {
        const Surface &surface = surfaces[layer];
        if (layer < int(outer.layer) && candidate.points[layer] != NO_HIT) {
            Point point = points[candidate.points[layer]];
            float round = filter.measure<AZIMUTH>(wrap(point.azimuth - outer.azimuth), surface.azimuth_variance);
            float along = filter.measure<Z>(point.z, surface.z_variance);
            cost += logf(fmaxf(round * along, 1.0f));
            hits++;
        }
        Crossing here, next = {};
        if (!filter.cross(surface.radius, here)) return REJECTED;
        filter.scatter(surface.radius, here.cosine, pion.deflection(surface.thickness, here.cosine));
        if (layer > 0 && !filter.cross(surfaces[layer - 1].radius, next)) return REJECTED;
        filter.transport(here, next);
    }
    filter.state[AZIMUTH] = wrap(filter.state[AZIMUTH] + outer.azimuth);

    Perigee perigee, sigma;
    filter.perigee(inverse_pt_per_curvature, perigee, sigma);
    unsigned ndf = 2 * hits - 5;
    bool is_track = filter.chi2 < ndf + MAX_SIGMAS * sqrtf(2.0f * ndf) && fabsf(perigee.d0) < MAX_SIGMAS * sigma.d0 &&
                    fminf(fminf(fminf(sigma.pt, sigma.phi), sigma.eta), sigma.z0) > 0;
    if (!is_track) return REJECTED;
    cost += filter.chi2 + square(perigee.d0 / sigma.d0) + logf(square(sigma.d0));

    float weight = 2.0f * square(sigma.pt / perigee.pt);
    float factor = sqrtf((1.0f + weight * filter.chi2) / (1.0f + weight * (ndf - 2)));
    sigma = {sigma.pt, factor * sigma.phi, factor * sigma.eta, factor * sigma.d0, factor * sigma.z0};
    Track found = {filter.state[CURVATURE] < 0 ? 1 : -1, perigee, sigma, filter.chi2, ndf};
    Candidate all = candidate;
#pragma unroll
    for (int layer = 0; layer < MAX_LAYERS; layer++)
        found.hits[layer] = all.points[layer] == NO_HIT ? NO_HIT : points[all.points[layer]].hit;
    track = found;

    constexpr int COST_BITS = 27;
    return (MAX_LAYERS - hits) << COST_BITS | min(unsigned((cost + 1024.0f) * 16384.0f), (1u << COST_BITS) - 1);
}

namespace plain {

constexpr int BLOCK = 256;
using Point = AlignedPoint<alignof(float2)>;
using Candidate = AlignedCandidate<alignof(unsigned)>;

__global__ void fit_tracks(int n, float inverse_pt_per_curvature, float least_curvature, int layers,
                           const Surface *__restrict__ surfaces, const Point *__restrict__ points,
                           const Candidate *__restrict__ candidates,
                           Track *__restrict__ tracks, unsigned *__restrict__ ranks) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) ranks[i] = fit(inverse_pt_per_curvature, least_curvature, layers, surfaces, points, candidates[i],
                              tracks[i]);
}

void launch(cudaStream_t stream, int n, float inverse_pt_per_curvature, float least_curvature, int layers,
            const Surface *surfaces, const void *points, const void *candidates, Track *tracks, unsigned *ranks) {
    fit_tracks<<<blocks_for(n, BLOCK), BLOCK, 0, stream>>>(n, inverse_pt_per_curvature, least_curvature, layers,
                                                           surfaces, (const Point *)points,
                                                           (const Candidate *)candidates,
                                                           tracks, ranks);
}

} // namespace plain

namespace tuned {

using Point = AlignedPoint<16>;
using Candidate = AlignedCandidate<16>;

// A warp gathers its tracks in shared memory, and writes them out as consecutive words.
template <int BLOCK, int MIN_BLOCKS>
__global__ void __launch_bounds__(BLOCK, MIN_BLOCKS)
    fit_tracks(int n, float inverse_pt_per_curvature, float least_curvature, int layers,
               const Surface *__restrict__ surfaces, const Point *__restrict__ points,
               const Candidate *__restrict__ candidates, Track *__restrict__ tracks,
               unsigned *__restrict__ ranks) {
    constexpr int WORDS = sizeof(Track) / sizeof(unsigned);
    __shared__ Track gathered[BLOCK];
    int i = blockIdx.x * BLOCK + threadIdx.x, lane = threadIdx.x % 32;
    unsigned rank = REJECTED;
    if (i < n)
        ranks[i] = rank = fit(inverse_pt_per_curvature, least_curvature, layers, surfaces, points, candidates[i],
                              gathered[threadIdx.x]);

    unsigned accepted = __ballot_sync(~0u, rank != REJECTED);
    __syncwarp();
    const unsigned *from = (const unsigned *)&gathered[threadIdx.x - lane];
    unsigned *to = (unsigned *)&tracks[i - lane];
#pragma unroll
    for (int k = 0; k < WORDS; k++) {
        int word = 32 * k + lane;
        if (accepted >> word / WORDS & 1) to[word] = from[word];
    }
}

template <int BLOCK, int MIN_BLOCKS>
void launch(cudaStream_t stream, int n, float inverse_pt_per_curvature, float least_curvature, int layers,
            const Surface *surfaces, const void *points, const void *candidates, Track *tracks, unsigned *ranks) {
    fit_tracks<BLOCK, MIN_BLOCKS><<<blocks_for(n, BLOCK), BLOCK, 0, stream>>>(
        n, inverse_pt_per_curvature, least_curvature, layers, surfaces, (const Point *)points,
        (const Candidate *)candidates, tracks, ranks);
}

} // namespace tuned

ENTRY(fit_plain, plain::launch)
ENTRY(fit_tuned, tuned::launch<64, 16>, tuned::launch<128, 6>, tuned::launch<128, 8>, tuned::launch<128, 10>,
      tuned::launch<256, 4>, plain::launch)
