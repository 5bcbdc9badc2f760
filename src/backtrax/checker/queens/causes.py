"""The causes of wrong N-Queens answers that can be inferred from the answers alone."""

from backtrax.checker.verdict import Cause
from backtrax.core.phrase import Phrase

NO_DIAGONALS = Cause(
    Phrase("diagonals unchecked", ko="대각선을 검사하지 않음"),
    Phrase(
        "Two queens share a diagonal when abs(column1 - column2) == abs(row1 - row2).",
        ko="abs(열1 - 열2) == abs(행1 - 행2)이면 두 퀸은 같은 대각선에 있습니다.",
    ),
)
ONE_DIAGONAL = Cause(
    Phrase("only one diagonal direction checked", ko="한 방향의 대각선만 검사함"),
    Phrase(
        "Diagonals run both ways: compare abs(column1 - column2), "
        "or keep both row - column and row + column.",
        ko="대각선은 두 방향입니다. abs(열1 - 열2)를 비교하세요.",
    ),
)
NO_COLUMNS = Cause(
    Phrase("columns unchecked", ko="열을 검사하지 않음"),
    Phrase(
        "Reject a square if an earlier row has its queen in the same column.",
        ko="앞선 행의 퀸과 같은 열에는 놓을 수 없습니다.",
    ),
)
PREVIOUS_ROW = Cause(
    Phrase("only the previous row checked", ko="바로 앞 행만 검사함"),
    Phrase(
        "Compare a new queen with every earlier row. Look for a loop that returns in its first iteration.",
        ko="새 퀸을 앞선 모든 행의 퀸과 비교하세요.",
    ),
)
FIRST_ROW = Cause(
    Phrase("only the first row checked", ko="첫 행만 검사함"),
    Phrase(
        "Look for a `return True` inside the loop over the earlier rows.",
        ko="`return True`가 반복문 안에 있는지 확인하세요.",
    ),
)
NOT_UNDONE = Cause(
    Phrase("a placement not undone", ko="선택을 취소하지 않음"),
    Phrase(
        "After the recursive call, restore everything that placing the queen changed.",
        ko="재귀 호출이 끝나면 퀸을 놓으며 바꾼 것을 모두 복원하세요.",
    ),
)
NO_COPY = Cause(
    Phrase("one list stored without a copy", ko="리스트를 복사하지 않고 저장함"),
    Phrase(
        "Every stored solution is the same list, which the search continues to modify. Store a deep copy.",
        ko="저장한 해가 모두 같은 리스트입니다. 깊은 복사본을 저장하세요.",
    ),
)
ROW_EARLY = Cause(
    Phrase("stopping a row early", ko="한 행 일찍 멈춤"),
    Phrase(
        "A board is complete when it has n queens, not n - 1.",
        ko="퀸이 n - 1개가 아니라 n개일 때 보드가 완성됩니다.",
    ),
)
HALF_DOUBLED = Cause(
    Phrase("half the board doubled at odd n", ko="홀수 n에서 절반을 두 배로 셈"),
    Phrase(
        "At odd n the middle column of the first row is its own mirror image: count its solutions once.",
        ko="n이 홀수이면 첫 행의 가운데 열에서 시작하는 해는 한 번만 세세요.",
    ),
)
FIRST_ONLY = Cause(
    Phrase("stopping at the first solution", ko="첫 번째 해에서 멈춤"),
    Phrase("Record each solution and continue the search.", ko="해를 기록한 뒤 탐색을 계속하세요."),
)
SIZE_IGNORED = Cause(
    Phrase("n ignored", ko="n을 무시함"),
    Phrase(
        "It answers for n = {} on every input. Read n from standard input.",
        ko="항상 n = {}의 답을 냅니다. n을 표준 입력에서 읽으세요.",
    ),
)
