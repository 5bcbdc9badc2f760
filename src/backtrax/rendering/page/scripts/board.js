// The geometry of the board. Two marks conflict if they have the same text and share a line.

const formatSquare = ({ row, column }) => `(${row}, ${column})`;
const isSameSquare = (first, second) => first.row === second.row && first.column === second.column;

class Board {
  constructor(fields) {
    Object.assign(this, fields);
    this.givens = getMarks(fields.givens);
    this.blocked = new Set(fields.blocked.map(([row, column]) => this.getIndex({ row, column })));
    this.hasLines = this.lines.some((lines) => lines.length);
  }

  getIndex({ row, column }) {
    return row * this.columns + column;
  }

  isGiven(mark) {
    return this.givens.some((given) => isSameSquare(given, mark));
  }

  findConflicts(mark, otherMarks) {
    const lines = this.lines[this.getIndex(mark)];
    return otherMarks.filter(
      (other) =>
        other.text === mark.text &&
        !isSameSquare(other, mark) &&
        this.lines[this.getIndex(other)].some((line) => lines.includes(line)),
    );
  }

  /** Returns the empty squares where a mark with `text` would conflict with one of `marks`. */
  findAttackedSquares(marks, text) {
    const getLines = (mark) => (mark.text === text ? this.lines[this.getIndex(mark)] : []);
    const usedLines = new Set(marks.flatMap(getLines));
    const occupied = new Set([...marks.map((mark) => this.getIndex(mark)), ...this.blocked]);
    return this.lines.flatMap((lines, index) =>
      !occupied.has(index) && lines.some((line) => usedLines.has(line))
        ? [{ row: Math.floor(index / this.columns), column: index % this.columns }]
        : [],
    );
  }
}

const board = data.board && new Board(data.board);
