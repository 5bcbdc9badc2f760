// "Your turn": the learner searches in any order, and is told why a candidate fails and when to backtrack.
// Nodes are created as they are reached, so that the drawn tree reveals nothing about the others.

/** Supplies children from the recorded tree, and beyond it from the board's lines if they are the rule. */
class CandidateSource {
  constructor(tree) {
    this.tree = tree;
    this.levelChoices = data.problem.levelChoices.map((level) => level.map((index) => allChoices[index]));
  }

  /** True if the board's lines predict the status of every recorded node. */
  get hasBoardRule() {
    const { tree, levelChoices } = this;
    const isPredicted = ({ depth, status, choice }, node) => {
      if (!node) return true;
      if (!levelChoices[depth - 1]?.includes(choice)) return false;
      const predicted = this.testChoice(choice, depth, tree.getPathMarks(tree.parent[node])).status;
      return predicted === (status === "pruned" || status === "solution" ? status : "placed");
    };
    const hasObjective = data.bestNode !== null;
    return (this.cachedHasBoardRule ??=
      levelChoices.length > 0 && !hasObjective && tree.records.every(isPredicted));
  }

  testChoice(choice, depth, pathMarks) {
    const otherMarks = [...board.givens, ...pathMarks];
    const [conflict] = choice.marks.flatMap((mark) => board.findConflicts(mark, otherMarks));
    if (!conflict && !choice.marks.some((mark) => board.blocked.has(board.getIndex(mark))))
      return { choice, note: "", status: depth === this.levelChoices.length ? "solution" : "placed" };
    const [key, values] = conflict
      ? ["practice_conflict", { square: formatSquare(conflict) }]
      : ["practice_blocked"];
    const note = Object.fromEntries(
      Object.keys(data.messages).map((code) => [code, formatMessage(key, values, code)]),
    );
    return { choice, note, status: "pruned" };
  }

  createRecordedNode(recordedNode) {
    const { choice, status, note } = this.tree.records[recordedNode];
    const isFinal = status === "pruned" || status === "solution";
    return {
      choice,
      recordedNode,
      status: isFinal ? status : "placed",
      note: status === "pruned" ? note : "",
    };
  }

  /** Sets `node.children`, and `node.isPartial` if some children are unknown. */
  expandNode(node, pathMarks) {
    const { tree } = this;
    const isRecorded = node.recordedNode !== undefined;
    const isLeaf = node.status === "solution" && !data.problem.extendsSolutions;
    let children = isRecorded
      ? tree.getChildren(node.recordedNode).map((n) => this.createRecordedNode(n))
      : [];
    node.isPartial =
      !isLeaf &&
      (!isRecorded ||
        tree.openNodes.has(node.recordedNode) ||
        tree.getStatus(node.recordedNode) === "unexpanded");
    if (node.isPartial && this.hasBoardRule) {
      node.isPartial = false;
      children = (this.levelChoices[node.depth] ?? []).map(
        (choice, index) => children[index] ?? this.testChoice(choice, node.depth + 1, pathMarks),
      );
    }
    node.children = children.map((child) => ({ ...child, depth: node.depth + 1 }));
  }
}

class Practice {
  constructor(tree) {
    this.source = new CandidateSource(tree);
    this.restart();
  }

  restart() {
    this.path = [];
    this.solutions = [];
    this.counts = Object.fromEntries(Object.values(COUNT_NAMES).map((name) => [name, 0]));
    this.pushNode({ ...this.source.createRecordedNode(0), depth: 0, isForced: true });
    const key = this.mustBacktrack ? "practice_done" : board ? "practice_start_board" : "practice_start";
    this.setEvent("start", this.currentNode, key);
  }

  get currentNode() {
    return this.path.at(-1);
  }

  get canBacktrack() {
    return this.path.some((node) => !node.isForced);
  }

  get mustBacktrack() {
    const { children, isPartial } = this.currentNode;
    return !isPartial && children.every((child) => child.status === "pruned" || child.isExhausted);
  }

  /** Places `node`, and then each given that is the only candidate. */
  pushNode(node) {
    const isNew = !node.isTried;
    node.isTried = true;
    this.path.push(node);
    const pathMarks = this.path.flatMap(({ choice }) => choice.marks);
    if (isNew) this.source.expandNode(node, pathMarks);
    if (isNew && node.status === "solution") this.counts.solutions = this.solutions.push(node);
    if (
      node.status === "placed" &&
      !node.isPartial &&
      node.children.every(({ status }) => status === "pruned")
    ) {
      node.status = "dead_end";
      this.counts.dead_ends++;
      for (const child of node.children) child.isTried = true;
    }
    const [child, sibling] = node.children;
    if (board && child && !sibling && child.status !== "pruned") {
      child.isForced = child.choice.marks.every((mark) => board.isGiven(mark));
      if (child.isForced) this.pushNode(child);
    }
  }

  /** The message is formatted in `createScene`, because the language can change. */
  setEvent(event, node, messageKey, values = {}) {
    Object.assign(this, { event, node, messageKey, values });
    this.nodes = [];
    for (const stack = [this.path[0]]; stack.length;) {
      const next = stack.pop();
      next.index = this.nodes.push(next) - 1;
      stack.push(...(next.children ?? []).toReversed());
    }
    this.tree = new Tree(this.nodes);
  }

  /** Tries a child of the current node, or backtracks to an ancestor. */
  selectNode(index) {
    const node = this.nodes[index];
    if (this.currentNode.children.includes(node)) this.tryCandidate(node);
    else
      while (this.canBacktrack && this.path.slice(0, -1).includes(node) && !this.isLastChoice(node))
        this.backtrack();
  }

  isLastChoice(node) {
    return this.path.slice(node.depth + 1).every(({ isForced }) => isForced);
  }

  selectSquare(square) {
    const { currentNode } = this;
    const isOnSquare = ({ choice }) => choice.marks.some((mark) => isSameSquare(mark, square));
    const matches = currentNode.children.filter(isOnSquare);
    if (this.path.slice(-1).some(isOnSquare) && this.node === currentNode) return;
    if (this.mustBacktrack && (matches.length !== 1 || currentNode.status === "dead_end")) {
      const key = this.canBacktrack ? "practice_exhausted" : "practice_done";
      this.setEvent(currentNode.status === "solution" ? "solution" : "dead_end", currentNode, key);
    } else if (matches.length === 1) this.tryCandidate(matches[0]);
    else {
      const key = matches.length ? "practice_ambiguous" : "practice_not_a_candidate";
      this.setEvent("start", currentNode, key, { square: formatSquare(square) });
    }
  }

  tryCandidate(node) {
    this.counts.tried++;
    if (node.status === "pruned") {
      node.isTried = true;
      this.counts.rejected++;
      return this.setEvent("pruned", node, "practice_pruned");
    }
    this.counts.placed++;
    this.pushNode(node);
    const { status, children, isPartial } = this.currentNode;
    if (status === "solution") this.setEvent(status, this.currentNode, "practice_solution");
    else if (status === "dead_end") this.setEvent(status, node, "practice_dead_end");
    else if (this.mustBacktrack) this.setEvent("dead_end", node, "practice_exhausted");
    else
      this.setEvent(
        "placed",
        node,
        isPartial && !children.length ? "practice_unexpanded" : "practice_placed",
      );
  }

  backtrack() {
    let node;
    do {
      this.currentNode.isExhausted = this.mustBacktrack;
      node = this.path.pop();
    } while (node.isForced);
    this.counts.backtracks++;
    const exhaustedKey = this.canBacktrack ? "practice_backtrack_again" : "practice_done";
    this.setEvent("backtrack", node, this.mustBacktrack ? exhaustedKey : "practice_backtrack");
  }

  formatSentence() {
    const { tree, messageKey, node } = this;
    if (messageKey === "practice_pruned") return tree.formatRejection(messageKey, node.index);
    const sentence = formatMessage(messageKey, {
      name: tree.getName(node.index),
      path: tree.formatPath(node.index),
      note: formatMessage(this.currentNode.children.length ? "none_promising" : "no_candidates"),
      solutions: this.counts.solutions,
      ...this.values,
    });
    const { objectiveValues, solutionRanking } = data.problem;
    const value = objectiveValues[node.recordedNode];
    if (messageKey !== "practice_solution" || value === undefined) return sentence;
    const foundNodes = new Set(this.solutions.map(({ recordedNode }) => recordedNode));
    const best = objectiveValues[solutionRanking.find((solution) => foundNodes.has(solution))];
    return `${sentence}: ${formatMessage("practice_value", { value, best })}`;
  }

  createScene() {
    const { tree, counts, event, nodes } = this;
    return {
      tree,
      counts,
      event,
      node: this.node.index,
      currentNode: this.currentNode.index,
      getState: (index) => (nodes[index].isTried ? nodes[index].status : "untried"),
      sentence: this.formatSentence(),
      solutions: this.solutions.map(({ index }) => index),
      isPractice: true,
    };
  }
}
