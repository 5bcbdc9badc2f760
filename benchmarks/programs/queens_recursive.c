/* queens_recursive.py, statement for statement. */
#include <stdio.h>
#include <stdlib.h>

static int n;
static long count;

static int is_available(const int *candidate, int row, int column) {
    for (int i = 0; i < row; i++)
        if (column == candidate[i] || abs(candidate[i] - column) == row - i) return 0;
    return 1;
}

static void dfs(int row, int *candidate) {
    if (row == n) {
        count++;
        return;
    }
    for (int column = 0; column < n; column++)
        if (is_available(candidate, row, column)) {
            candidate[row] = column;
            dfs(row + 1, candidate);
        }
}

int main(void) {
    int candidate[32];
    if (scanf("%d", &n) != 1) return 1;
    dfs(0, candidate);
    printf("%ld\n", count);
}
