// A state-space tree in preorder. The descendants of `node` are the nodes in [node + 1, subtreeEnd[node]).

const STATUSES = ["pruned", "placed", "dead_end", "solution", "bounded", "unexpanded"];
const MAX_PATH_LABELS = 40;

const allMarks = data.marks.map(([row, column, text, fontSize, color]) => ({
  row,
  column,
  text,
  fontSize,
  color,
}));
const getMarks = (indices) => indices.map((index) => allMarks[index]);
const allChoices = data.choices.map(([label, shortLabel, labelWidth, name, marks, sourceLines]) => ({
  label,
  shortLabel,
  labelWidth,
  name,
  marks: getMarks(marks),
  sourceLines,
}));

class Tree {
  /** `records[node]` has `depth`, `status`, `choice` and `note`. Nodes may share a record. */
  constructor(records, openDepth = -1) {
    this.records = records;
    this.size = records.length;
    this.parent = new Int32Array(this.size);
    this.subtreeEnd = new Int32Array(this.size).fill(this.size);
    this.solutionsBefore = new Int32Array(this.size + 1);
    this.height = this.labelWidth = 0;

    const stack = [];
    records.forEach(({ depth, status, choice }, node) => {
      while (stack.length > depth) this.subtreeEnd[stack.pop()] = node;
      this.parent[node] = stack.at(-1) ?? 0;
      stack.push(node);
      this.height = Math.max(this.height, depth);
      if (node) this.labelWidth = Math.max(this.labelWidth, choice.labelWidth);
      this.solutionsBefore[node + 1] = this.solutionsBefore[node] + (status === "solution");
    });
    /** The nodes on the stack when recording stopped, which may have unrecorded children. */
    this.openNodes = new Set(stack.slice(0, openDepth + 1));
  }

  static deserialize({ nodes, records, openDepth }) {
    const decoded = records.map(([depth, status, choice, note, line, isCall]) => ({
      depth,
      status: STATUSES[status],
      choice: allChoices[choice],
      note: data.texts[note],
      line,
      isCall,
    }));
    return new Tree(
      nodes.map((index) => decoded[index]),
      openDepth,
    );
  }

  getDepth(node) {
    return this.records[node].depth;
  }
  getStatus(node) {
    return this.records[node].status;
  }
  getChoice(node) {
    return this.records[node].choice;
  }
  getName(node) {
    return localize(this.records[node].choice.name);
  }
  getNote(node) {
    return localize(this.records[node].note);
  }
  hasChildren(node) {
    return this.subtreeEnd[node] > node + 1;
  }
  countSolutionsBelow(node) {
    return this.solutionsBefore[this.subtreeEnd[node]] - this.solutionsBefore[node + 1];
  }

  /** A node is its own ancestor. */
  isAncestor(node, descendant) {
    return node <= descendant && descendant < this.subtreeEnd[node];
  }

  getChildren(node) {
    const children = [];
    for (let child = node + 1; child < this.subtreeEnd[node]; child = this.subtreeEnd[child])
      children.push(child);
    return children;
  }

  /** Returns the nodes from depth 1 down to `node`. */
  getPath(node) {
    const path = [];
    for (let ancestor = node; ancestor; ancestor = this.parent[ancestor]) path.push(ancestor);
    return path.reverse();
  }

  getPathMarks(node) {
    return [0, ...this.getPath(node)].flatMap((ancestor) => this.getChoice(ancestor).marks);
  }

  formatPath(node) {
    const path = this.getPath(node);
    const labels = path.slice(-MAX_PATH_LABELS).map((ancestor) => this.getChoice(ancestor).label);
    return `[${path.length > MAX_PATH_LABELS ? "..., " : ""}${labels.join(", ")}]`;
  }

  /** Omits the candidate's name if the note already starts with it. */
  formatRejection(key, node) {
    const name = this.getName(node);
    const note = this.getNote(node) || formatMessage("not_promising");
    const isNamedByNote = !data.execution && note.startsWith(`${name} `);
    return formatMessage(isNamedByNote ? `${key}_unnamed` : key, { name, note });
  }
}

const getLevelName = (depth) => localize(data.levelNames[depth] ?? "");
