"""A plain program for `backtrax trace`: counts the ways to place n queens."""


def is_safe(path, column):
    row = len(path)
    for r, c in enumerate(path):
        if c == column or abs(column - c) == row - r:
            return False
    return True


def dfs(row, path):
    global count
    if row == n:
        count += 1
        return
    for column in range(n):
        if is_safe(path, column):
            path.append(column)
            dfs(row + 1, path)
            path.pop()


n, count = 4, 0
dfs(0, [])
print(count)
