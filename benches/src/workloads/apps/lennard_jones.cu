// Lennard-Jones forces, from a list of each atom's neighbours.

#include "entry.cuh"
#include "vectors.cuh"

__global__ void interact(int count, int neighbours, float cutoff, const int *__restrict__ lists,
                         const float4 *__restrict__ atoms, float3 *__restrict__ forces) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float3 here = xyz(atoms[i]), force = {0, 0, 0};
    for (int k = 0; k < neighbours; k++) {
        float3 apart = here - xyz(atoms[lists[k * count + i]]);
        float squared = dot(apart, apart);
        if (squared < cutoff * cutoff) {
            float inverse2 = 1 / squared, inverse6 = inverse2 * inverse2 * inverse2;
            force = force + apart * (inverse2 * inverse6 * (48 * inverse6 - 24));
        }
    }
    forces[i] = force;
}

void launch(cudaStream_t stream, int count, int neighbours, float cutoff, const int *lists, const float4 *atoms,
            float3 *forces) {
    interact<<<blocks_for(count, 256), 256, 0, stream>>>(count, neighbours, cutoff, lists, atoms, forces);
}

ENTRY(lennard_jones_plain, launch)
