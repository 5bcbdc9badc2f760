/* team_split.py, statement for statement. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static int n, score[32][32];
static char visited[32];
static long best = LONG_MAX;

static void dfs(int depth, int start) {
    if (depth == n / 2) {
        long first = 0, second = 0;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                if (visited[i] && visited[j]) first += score[i][j];
                else if (!visited[i] && !visited[j]) second += score[i][j];
            }
        if (labs(first - second) < best) best = labs(first - second);
        return;
    }
    for (int i = start; i < n; i++) {
        visited[i] = 1;
        dfs(depth + 1, i + 1);
        visited[i] = 0;
    }
}

int main(void) {
    if (scanf("%d", &n) != 1) return 1;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (scanf("%d", &score[i][j]) != 1) return 1;
    dfs(0, 0);
    printf("%ld\n", best);
}
