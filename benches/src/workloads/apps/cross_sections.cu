// A material's neutron cross-sections at an energy: a binary search in the table of each of its nuclides.

#include "entry.cuh"

constexpr int REACTIONS = 5;

struct Point {
    double energy, sections[REACTIONS];
};

struct Ingredient {
    double density;
    int nuclide;
};

struct Neutron {
    double energy;
    int material;
};

__device__ int bracket(const Point *tables, int first, int points, double energy) {
    int low = first, high = first + points - 1;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        if (tables[middle].energy > energy) high = middle;
        else low = middle;
    }
    return low;
}

__global__ void look_up(int count, int points, const Point *__restrict__ tables, const int *__restrict__ starts,
                        const Ingredient *__restrict__ ingredients, const Neutron *__restrict__ neutrons,
                        double *__restrict__ totals) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    auto [energy, material] = neutrons[i];
    double total[REACTIONS] = {};
    for (int j = starts[material], end = starts[material + 1]; j < end; j++) {
        auto [density, nuclide] = ingredients[j];
        int low = bracket(tables, nuclide * points, points, energy);
        Point below = tables[low], above = tables[low + 1];
        double share = (energy - below.energy) / (above.energy - below.energy);
        for (int r = 0; r < REACTIONS; r++)
            total[r] += density * (below.sections[r] + share * (above.sections[r] - below.sections[r]));
    }
    for (int r = 0; r < REACTIONS; r++) totals[i * REACTIONS + r] = total[r];
}

void launch(cudaStream_t stream, int count, int points, const Point *tables, const int *starts,
            const Ingredient *ingredients, const Neutron *neutrons, double *totals) {
    look_up<<<blocks_for(count, 256), 256, 0, stream>>>(count, points, tables, starts, ingredients, neutrons, totals);
}

ENTRY(cross_sections_plain, launch)
