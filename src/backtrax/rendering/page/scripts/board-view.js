// Draws the path, the attacked squares and the current candidate on the board's SVG.

const RING_RADIUS = 17.5;

class BoardView {
  constructor(root, onSelectSquare) {
    this.root = root;
    this.lowerLayer = createSvg("g");
    this.upperLayer = createSvg("g");
    const { rows, columns, cellSize } = board;
    const pattern = createSvg(
      "pattern",
      { id: "hatching", width: 8, height: 8, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      createSvg("rect", { width: 8, height: 8 }),
      createSvg("path", { d: "M4 0v8" }),
    );
    const border = createSvg("rect", { class: "border", width: columns * cellSize, height: rows * cellSize });
    root.querySelector("title").remove();
    root.dataset.label = "board";
    root.querySelector(".background").after(this.lowerLayer);
    // Below the givens, which a conflict's ring would otherwise cover.
    root.querySelector(".axes").after(pattern, border, this.upperLayer);
    root.addEventListener("click", (event) => {
      const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(root.getScreenCTM().inverse());
      const [row, column] = [Math.floor(point.y / cellSize), Math.floor(point.x / cellSize)];
      const isInside = row >= 0 && row < rows && column >= 0 && column < columns;
      if (isInside && event.detail <= 1) onSelectSquare({ row, column });
    });
  }

  render(scene) {
    const { tree, event, node, currentNode, getState, isPractice, snapshot } = scene;
    const pathMarks = snapshot?.[1] ? getMarks(snapshot[1]) : tree.getPathMarks(currentNode);
    const placedMarks = [...board.givens, ...pathMarks];
    const isSolved = getState(currentNode) === "solution";
    const nodeMarks = tree.getChoice(node).marks;
    const candidateMarks = tree.isAncestor(node, currentNode) ? [] : nodeMarks;

    // In practice, finding the free squares is the learner's task until a choice fails.
    const showsAttacks =
      board.isGrid && !isSolved && (!isPractice || event === "pruned" || event === "dead_end");
    // Givens determine the text to shade for only if they all have the same text, as queens do.
    const hasUniformGivens = board.givens.every(({ text }) => text === board.givens[0].text);
    const latestMark = candidateMarks[0] ?? (hasUniformGivens ? placedMarks : pathMarks).at(-1);
    const attacked = showsAttacks ? board.findAttackedSquares(placedMarks, latestMark?.text) : [];
    const { outlined, crossed } = this.findCandidateSquares(scene, [...placedMarks, ...candidateMarks]);
    updateChildren(this.lowerLayer, [
      createSquares("attacked", attacked, 0),
      createSquares("candidate", outlined, 2.5),
    ]);

    const points = board.hasTrail ? pathMarks.map(getCenter).join(" ") : "";
    const shapes = [
      ...crossed.map((mark) => createCross(mark, 0, 5)),
      createSvg("polyline", { class: "trail", points }),
    ];
    const newMarks = event === "placed" ? nodeMarks : [];
    if (event === "pruned")
      shapes.push(
        ...candidateMarks.flatMap((mark) => createConflicts(mark, placedMarks, tree.getNote(node))),
      );
    if (event === "dead_end" && !data.pruning) {
      const index = placedMarks.findIndex(
        (mark, i) => board.findConflicts(mark, placedMarks.slice(0, i)).length,
      );
      if (index >= 0)
        shapes.push(...createConflicts(placedMarks[index], placedMarks.slice(0, index), tree.getNote(node)));
    }
    shapes.push(...pathMarks.map((mark) => createPiece(mark, newMarks.includes(mark) && "new")));
    shapes.push(
      ...candidateMarks.flatMap((mark) => [createRing(mark, event), createPiece(mark, event, 0.85)]),
    );
    updateChildren(this.upperLayer, shapes);

    const coveringMarks = [...pathMarks, ...candidateMarks];
    [...this.root.querySelector(".givens").children].forEach((element, index) => {
      const isCovered =
        data.execution && coveringMarks.some((mark) => isSameSquare(mark, board.givens[index]));
      element.classList.toggle("covered", Boolean(isCovered));
    });
    this.root.classList.toggle("solved", isSolved);
    this.root.classList.toggle("practice", Boolean(isPractice));
  }

  /** Returns the squares of the current node's candidates, and the free ones whose candidates all failed. */
  findCandidateSquares({ tree, event, currentNode, getState }, occupyingMarks) {
    const children = tree.getChildren(currentNode);
    const indexSquares = (nodes) =>
      new Map(
        nodes.flatMap((node) => tree.getChoice(node).marks).map((mark) => [board.getIndex(mark), mark]),
      );
    const squares = indexSquares(children);
    const viableSquares = indexSquares(children.filter((child) => getState(child) !== "pruned"));
    const isComplete = !tree.openNodes.has(currentNode);
    const isFree = (mark) => !occupyingMarks.some((other) => isSameSquare(mark, other));
    return {
      outlined: event !== "end" && (isComplete || squares.size === 1) ? [...squares.values()] : [],
      crossed: [...squares.values()].filter(
        (mark) => !viableSquares.has(board.getIndex(mark)) && isFree(mark),
      ),
    };
  }
}

const getCenter = ({ row, column }) => [(column + 0.5) * board.cellSize, (row + 0.5) * board.cellSize];

/** Draws a line from each conflicting mark. If `note` names one of their squares, only it has a ring. */
function createConflicts(mark, otherMarks, note) {
  const [x2, y2] = getCenter(mark);
  const conflicts = board.findConflicts(mark, otherMarks);
  const namedConflict = conflicts.find((other) => note.includes(formatSquare(other)));
  return conflicts.flatMap((other) => {
    const [x1, y1] = getCenter(other);
    const isPrimary = other === (namedConflict ?? other);
    const line = createSvg("line", {
      class: joinClasses("conflict", !isPrimary && "secondary"),
      x1,
      y1,
      x2,
      y2,
    });
    return isPrimary ? [line, createRing(other, "conflicting")] : [line];
  });
}

function createSquares(className, squares, inset) {
  const side = board.cellSize - 2 * inset;
  const outlineSquare = ({ row, column }) =>
    `M${column * board.cellSize + inset} ${row * board.cellSize + inset}h${side}v${side}h-${side}z`;
  return createSvg("path", { class: className, d: squares.map(outlineSquare).join("") });
}

function createCross(square, offset, radius) {
  const [[x, y], size] = [getCenter(square), 2 * radius];
  const start = `M${x + offset - radius} ${y - offset - radius}`;
  return createSvg("path", { class: "cross", d: `${start}l${size} ${size}m0 ${-size}l${-size} ${size}` });
}

function createRing(square, className) {
  const [cx, cy] = getCenter(square);
  const ring = createSvg("circle", { class: `ring ${className}`, cx, cy, r: RING_RADIUS });
  if (className !== "pruned") return ring;
  const badge = [createSvg("circle", { cx: cx + 13, cy: cy - 13, r: 6 }), createCross(square, 13, 2.2)];
  return createSvg("g", {}, ring, createSvg("g", { class: "badge" }, ...badge));
}

function createPiece(mark, className, scale = 1) {
  const [[x, y], fontSize] = [getCenter(mark), mark.fontSize * scale];
  const classes = joinClasses(
    "piece",
    className,
    !mark.color && /^[\p{L}\p{N}-]+$/u.test(mark.text) && "alphanumeric",
  );
  const text = createSvg(
    "text",
    { class: classes, x, y: y + 0.35 * fontSize, "font-size": fontSize },
    mark.text,
  );
  if (!mark.color) return text;
  return createSvg(
    "g",
    {},
    createSvg("circle", { cx: x, cy: y, r: 16 * scale ** 2, fill: mark.color }),
    text,
  );
}
