/* The README's Queens(bt.Problem), statement for statement. The arguments are n and a path to count below. */
#include <stdio.h>
#include <stdlib.h>

static int n, path[32];

static int is_promising(int length, int column) {
    for (int r = 0; r < length; r++)
        if (path[r] == column || abs(path[r] - column) == length - r) return 0;
    return 1;
}

static long count_solutions(int length) {
    if (length == n) return 1;
    long count = 0;
    for (int column = 0; column < n; column++)
        if (is_promising(length, column)) {
            path[length] = column;
            count += count_solutions(length + 1);
        }
    return count;
}

int main(int argc, char **argv) {
    n = atoi(argv[1]);
    for (int index = 2; index < argc; index++) path[index - 2] = atoi(argv[index]);
    printf("%ld\n", count_solutions(argc - 2));
}
