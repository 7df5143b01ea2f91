// The score of the best global alignment of each pair of proteins. A block sweeps the anti-diagonals of a pair's table.

enum { MOST_ROWS = 256, LETTERS = 20 };

kernel void align(ulong pairs, long len, int gap, global const int *restrict similarity,
                  global const uchar *restrict firsts, global const uchar *restrict seconds,
                  global int *restrict scores) {
    local int diagonals[3][MOST_ROWS];
    long pair = get_group_id(0), row = get_local_id(0);
    for (int diagonal = 0; diagonal <= 2 * len; diagonal++) {
        int now = diagonal % 3, last = (diagonal + 2) % 3, before = (diagonal + 1) % 3;
        long column = diagonal - row;
        if (column >= 0 && column <= len) {
            if (row == 0 || column == 0) {
                diagonals[now][row] = -gap * diagonal;
            } else {
                int a = firsts[pair * len + row - 1], b = seconds[pair * len + column - 1];
                int matched = diagonals[before][row - 1] + similarity[a * LETTERS + b];
                diagonals[now][row] = max(matched, max(diagonals[last][row - 1], diagonals[last][row]) - gap);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row == len) scores[pair] = diagonals[2 * len % 3][row];
}
