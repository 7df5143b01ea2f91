// The score of the best global alignment of each pair of proteins. A block sweeps the anti-diagonals of a pair's table.

#include "entry.cuh"

constexpr int MOST_ROWS = 256, LETTERS = 20;

__global__ void align(int len, int gap, const int *__restrict__ similarity, const uint8_t *__restrict__ firsts,
                      const uint8_t *__restrict__ seconds, int *__restrict__ scores) {
    __shared__ int diagonals[3][MOST_ROWS];
    int pair = blockIdx.x, row = threadIdx.x;
    for (int diagonal = 0; diagonal <= 2 * len; diagonal++) {
        int now = diagonal % 3, last = (diagonal + 2) % 3, before = (diagonal + 1) % 3;
        int column = diagonal - row;
        if (column >= 0 && column <= len) {
            if (row == 0 || column == 0) {
                diagonals[now][row] = -gap * diagonal;
            } else {
                int a = firsts[pair * len + row - 1], b = seconds[pair * len + column - 1];
                int matched = diagonals[before][row - 1] + similarity[a * LETTERS + b];
                diagonals[now][row] = max(matched, max(diagonals[last][row - 1], diagonals[last][row]) - gap);
            }
        }
        __syncthreads();
    }
    if (row == len) scores[pair] = diagonals[2 * len % 3][row];
}

void launch(cudaStream_t stream, int pairs, int len, int gap, const int *similarity, const uint8_t *firsts,
            const uint8_t *seconds, int *scores) {
    align<<<pairs, len + 1, 0, stream>>>(len, gap, similarity, firsts, seconds, scores);
}

ENTRY(needleman_wunsch_plain, launch)
