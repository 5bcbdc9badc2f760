// Reingold-Tilford layout, in time linear in the number of expanded nodes.

/** One side of a subtree: its x at each level, deepest first, with a lazily applied shift. */
class Contour {
  positions = [];
  shift = 0;

  getX(level) {
    return this.positions[this.positions.length - 1 - level] + this.shift;
  }
  addRoot(x) {
    this.positions.push(x - this.shift);
  }

  /** Returns this contour, extended by the deeper levels of `other`. */
  extendWith(other) {
    const [height, otherHeight] = [this.positions.length, other.positions.length];
    if (height >= otherHeight) return this;
    for (let level = 0; level < height; level++)
      other.positions[otherHeight - 1 - level] = this.getX(level) - other.shift;
    return other;
  }
}

/** Returns each node's x in node widths, and the nodes of each level from left to right. */
function computeLayout(tree, isExpanded) {
  const nodes = [];
  const levels = [];
  for (let node = 0; node < tree.size; node = isExpanded(node) ? node + 1 : tree.subtreeEnd[node]) {
    nodes.push(node);
    (levels[tree.getDepth(node)] ??= []).push(node);
  }

  // In reverse preorder, a node's children are merged from right to left just before the node is reached.
  const positions = new Float64Array(tree.size);
  const centers = new Float64Array(tree.size);
  const forests = [];
  for (const node of nodes.toReversed()) {
    const depth = tree.getDepth(node);
    const subtree = forests[depth + 1] ?? { left: new Contour(), right: new Contour() };
    if (forests[depth + 1]) centers[node] = (subtree.left.getX(0) + subtree.right.getX(0)) / 2;
    forests[depth + 1] = null;
    subtree.left.addRoot(centers[node]);
    subtree.right.addRoot(centers[node]);
    positions[node] = centers[node] + (forests[depth] ? mergeSubtree(subtree, forests[depth]) : 0);
    forests[depth] = subtree;
  }

  let [minimum, maximum] = [0, 0];
  positions[0] = 0;
  for (const node of nodes.slice(1)) {
    positions[node] += positions[tree.parent[node]] - centers[tree.parent[node]];
    minimum = Math.min(minimum, positions[node]);
    maximum = Math.max(maximum, positions[node]);
  }
  for (const node of nodes) positions[node] -= minimum;
  return { positions, levels, width: maximum - minimum };
}

/** Shifts `subtree` to the left of `forest`, gives it the contours of both, and returns the shift. */
function mergeSubtree(subtree, forest) {
  let shift = Infinity;
  const sharedHeight = Math.min(subtree.right.positions.length, forest.left.positions.length);
  for (let level = 0; level < sharedHeight; level++)
    shift = Math.min(shift, forest.left.getX(level) - subtree.right.getX(level) - (level ? 1.5 : 1));
  subtree.left.shift += shift;
  subtree.right.shift += shift;
  subtree.left = subtree.left.extendWith(forest.left);
  subtree.right = forest.right.extendWith(subtree.right);
  return shift;
}
