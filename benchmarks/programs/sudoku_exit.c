/* sudoku_exit.py, statement for statement. */
#include <stdio.h>
#include <stdlib.h>

static int board[9][9], blanks[81][2], blank_count;

static int is_valid(int r, int c, int digit) {
    for (int j = 0; j < 9; j++)
        if (board[r][j] == digit) return 0;
    for (int i = 0; i < 9; i++)
        if (board[i][c] == digit) return 0;
    int top = r / 3 * 3, left = c / 3 * 3;
    for (int i = top; i < top + 3; i++)
        for (int j = left; j < left + 3; j++)
            if (board[i][j] == digit) return 0;
    return 1;
}

static void dfs(int index) {
    if (index == blank_count) {
        for (int r = 0; r < 9; r++)
            for (int c = 0; c < 9; c++) printf("%d%c", board[r][c], c < 8 ? ' ' : '\n');
        exit(0);
    }
    int r = blanks[index][0], c = blanks[index][1];
    for (int digit = 1; digit < 10; digit++)
        if (is_valid(r, c, digit)) {
            board[r][c] = digit;
            dfs(index + 1);
            board[r][c] = 0;
        }
}

int main(void) {
    for (int r = 0; r < 9; r++)
        for (int c = 0; c < 9; c++) {
            if (scanf("%d", &board[r][c]) != 1) return 1;
            if (board[r][c] == 0) {
                blanks[blank_count][0] = r;
                blanks[blank_count++][1] = c;
            }
        }
    dfs(0);
}
