// Draws the visible part of the state-space tree. At a small scale it draws only the edges.

const NODE_RADIUS = 13;
const CHARACTER_WIDTH = 7.6;
const MAX_LEVEL_NAME_LENGTH = 24;
const MAX_EXPANDED_NODES = data.pruning ? 70 : 20000;
const MIN_NODE_SCALE = 0.33;
const STATUS_ICONS = { pruned: "pruned", bounded: "pruned", solution: "solution" };
const EDGE_KINDS = ["untried", "pruned", "finished", "successful", "path", "trying", "solution-dots"];

const createIcon = (name, x, y) =>
  createSvg("path", { class: `icon ${name}`, d: `M${x} ${y}${data.icons[name]}` });

class TreeView {
  camera = new Camera();
  /** The finished subtrees whose collapsed state the user has inverted. */
  toggledNodes = new Set();
  /** For each visible node, its element and its current, possibly animated, position. */
  sprites = new Map();

  constructor(container, nodeCount, { onSelectNode, onZoom }) {
    this.container = container;
    this.autoCollapses = nodeCount > MAX_EXPANDED_NODES;
    // The size of a tree without pruning is its point, so it starts out fully visible.
    this.camera.fitsTree = !data.pruning && !this.autoCollapses;
    this.edges = Object.fromEntries(
      EDGE_KINDS.map((kind) => [kind, createSvg("path", { class: `edge ${kind}` })]),
    );
    this.nodeLayer = createSvg("g");
    this.levelLayer = createSvg("g", { class: "levels" });
    container.firstElementChild.append(...Object.values(this.edges), this.nodeLayer, this.levelLayer);
    addGestureListeners(container, {
      onPan: (deltaX, deltaY) => {
        this.camera.pan(deltaX, deltaY);
        this.drawFrame(1);
      },
      onZoom: (factor, x, y) => {
        this.camera.zoomBy(factor, x, y);
        this.drawFrame(1);
        onZoom();
      },
      onTap: (target) => {
        const node = Number(target.closest("[data-node]")?.dataset.node ?? -1);
        if (target.closest(".collapse-button")) this.toggleSubtree(node);
        else if (node >= 0) onSelectNode(node);
      },
    });
    new ResizeObserver(() => this.scene && this.render(this.scene, 1)).observe(container);
  }

  isFinished(node) {
    const { tree, currentNode, getState } = this.scene;
    return !tree.isAncestor(node, currentNode) && !["untried", "trying"].includes(getState(node));
  }

  isExpanded(node) {
    const { tree, currentNode } = this.scene;
    if (!tree.hasChildren(node) || tree.isAncestor(node, currentNode)) return true;
    return this.isFinished(node)
      ? this.autoCollapses === this.toggledNodes.has(node)
      : !this.autoCollapses && node <= data.lastNode;
  }

  toggleSubtree(node) {
    if (!this.toggledNodes.delete(node)) this.toggledNodes.add(node);
    this.render(this.scene, 0.3, node);
  }

  toggleAutoCollapse() {
    this.autoCollapses = !this.autoCollapses;
    this.toggledNodes.clear();
  }

  zoomBy(factor) {
    const { camera, scene } = this;
    camera.zoomBy(factor, camera.width / 2, camera.getY(scene.tree.getDepth(scene.node)));
  }

  /** In each animation frame, a node moves by the fraction `easing` of the distance to its target. */
  render(scene, easing = 0.3, focusedNode = scene.node) {
    const { tree, currentNode } = scene;
    if (this.scene?.tree !== tree) {
      this.toggledNodes.clear();
      this.sprites.clear();
      this.nodeLayer.replaceChildren();
      this.layoutKey = null;
    }
    this.scene = scene;
    const toggledNodes = [...this.toggledNodes].filter((node) => this.isFinished(node));
    const layoutKey = [this.autoCollapses && currentNode, ...toggledNodes].join();
    if (layoutKey !== this.layoutKey) this.layout = computeLayout(tree, (node) => this.isExpanded(node));
    this.layoutKey = layoutKey;

    const unit = parseFloat(getComputedStyle(document.documentElement).fontSize) / 15;
    const nameLengths = data.levelNames.slice(0, tree.height).map((name) => localize(name).length);
    const nameLength = Math.min(Math.max(0, ...nameLengths), MAX_LEVEL_NAME_LENGTH);
    this.camera.setViewport({
      width: this.container.clientWidth,
      height: this.container.clientHeight,
      gutter: nameLength && Math.min((nameLength * 6.6 + 14) * unit, this.container.clientWidth * 0.4),
      unit,
      nodeWidth: 2 * computeHalfWidth(tree.labelWidth) + 4,
      treeWidth: this.layout.width,
      treeHeight: tree.height,
    });
    this.camera.scrollTo(this.layout.positions[focusedNode], tree.getDepth(focusedNode));
    this.drawFrame(matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : easing);
  }

  drawFrame(easing) {
    const { camera, layout } = this;
    const { tree } = this.scene;
    const drawsNodes = camera.scale >= MIN_NODE_SCALE;
    const radius = drawsNodes ? NODE_RADIUS * camera.scale : 0;
    const edgePaths = Object.fromEntries(EDGE_KINDS.map((kind) => [kind, ""]));
    const getTarget = (node) => ({
      x: camera.getX(layout.positions[node]),
      y: camera.getY(tree.getDepth(node)),
    });
    const minDepth = Math.max(0, Math.floor(-camera.top / camera.levelHeight));
    const maxDepth = Math.min(tree.height, Math.ceil((camera.height - camera.top) / camera.levelHeight));
    const oldSprites = this.sprites;
    this.sprites = new Map();
    let isAnimating = false;

    const levels = layout.levels.slice(minDepth, maxDepth + 1);
    for (const { node, state, edgeKind } of levels.flatMap((level) => this.selectVisibleNodes(level))) {
      let point = getTarget(node);
      if (drawsNodes && point.x > -camera.slotWidth && point.x < camera.width + camera.slotWidth) {
        const oldPoint = oldSprites.get(node) ?? point;
        if (easing < 1 && Math.hypot(point.x - oldPoint.x, point.y - oldPoint.y) > 0.5) {
          point = {
            x: oldPoint.x + (point.x - oldPoint.x) * easing,
            y: oldPoint.y + (point.y - oldPoint.y) * easing,
          };
          isAnimating = true;
        }
        this.sprites.set(node, {
          ...point,
          element: this.updateNodeElement(node, state, oldPoint.element, point),
        });
      } else if (state === "solution") edgePaths["solution-dots"] += `M${point.x} ${point.y}h0`;
      const start = this.sprites.get(tree.parent[node]) ?? getTarget(tree.parent[node]);
      if (node) edgePaths[edgeKind] += `M${start.x} ${start.y + radius}L${point.x} ${point.y - radius}`;
    }

    for (const [node, { element }] of oldSprites)
      if (this.sprites.get(node)?.element !== element) element.remove();
    for (const kind of EDGE_KINDS) setAttributes(this.edges[kind], { d: edgePaths[kind] });
    this.container.classList.toggle("edges-only", !drawsNodes);
    this.drawLevelNames(Math.max(minDepth, 1), maxDepth);
    cancelAnimationFrame(this.frameRequest);
    if (isAnimating) this.frameRequest = requestAnimationFrame(() => this.drawFrame(easing));
  }

  /** Omits nodes that are not yet generated, are far outside the viewport, or overlap one of their kind. */
  selectVisibleNodes(level) {
    const { camera, layout } = this;
    const { tree, currentNode, getState } = this.scene;
    const lastXByKind = {};
    const visibleNodes = [];
    for (const node of level) {
      const x = camera.getX(layout.positions[node]);
      if (Math.abs(x - camera.width / 2) > 1.5 * camera.width && !tree.isAncestor(node, currentNode))
        continue;
      const [state, parent] = [getState(node), tree.parent[node]];
      const isGenerated = tree.isAncestor(parent, currentNode) && !tree.openNodes.has(parent);
      if (state === "untried" && !isGenerated && data.pruning) continue;
      const edgeKind = this.getEdgeKind(node, state);
      if (x - lastXByKind[edgeKind] < 1.5) continue;
      lastXByKind[edgeKind] = x;
      visibleNodes.push({ node, state, edgeKind });
    }
    return visibleNodes;
  }

  getEdgeKind(node, state) {
    if (this.scene.tree.isAncestor(node, this.scene.currentNode)) return "path";
    if (state === "untried" || state === "trying" || state === "pruned") return state;
    return state === "solution" || this.countSolutionsFound(node) ? "successful" : "finished";
  }

  countSolutionsFound(node) {
    const { tree, solutions, isPractice } = this.scene;
    return isPractice
      ? solutions.filter((other) => tree.isAncestor(node, other)).length
      : tree.countSolutionsBelow(node);
  }

  /** Reuses `element` while the node's classes are unchanged. */
  updateNodeElement(node, state, element, { x, y }) {
    const { tree, currentNode } = this.scene;
    const isCollapsible = tree.hasChildren(node) && this.isFinished(node);
    const classes = joinClasses(
      "node",
      state,
      language,
      tree.isAncestor(node, currentNode) && "on-path",
      node === this.scene.node && "current",
      isCollapsible && (this.isExpanded(node) ? "expanded" : "collapsed"),
      isCollapsible && this.toggledNodes.has(node) && "toggled",
    );
    if (element?.getAttribute("class") !== classes) {
      const shapes = this.createNodeShapes(node, state, isCollapsible);
      element = this.nodeLayer.appendChild(createSvg("g", { class: classes, "data-node": node }, ...shapes));
    }
    return setAttributes(element, { transform: `translate(${x} ${y}) scale(${this.camera.scale})` });
  }

  createNodeShapes(node, state, isCollapsible) {
    const { tree } = this.scene;
    const { shortLabel, labelWidth } = tree.getChoice(node);
    const halfWidth = computeHalfWidth(shortLabel === "[ ]" ? 1 : labelWidth);
    const createBox = (name, margin) =>
      createSvg("rect", {
        class: name,
        x: -halfWidth - margin,
        y: -NODE_RADIUS - margin,
        rx: (state === "dead_end" ? 2 : NODE_RADIUS) + margin,
        width: 2 * (halfWidth + margin),
        height: 2 * (NODE_RADIUS + margin),
      });
    const tooltip = [tree.getName(node), state === tree.getStatus(node) && tree.getNote(node)];
    const shapes = [
      createSvg("title", {}, tooltip.filter(Boolean).join(": ")),
      createBox("halo", 4.5),
      createBox("body", 0),
      createSvg("text", { y: 4.6 }, shortLabel),
    ];
    const isCollapsed = isCollapsible && !this.isExpanded(node);
    if (STATUS_ICONS[state] && !isCollapsed)
      shapes.push(createIcon(STATUS_ICONS[state], 0, NODE_RADIUS + (state === "pruned" ? 2 : 8)));
    if (!isCollapsible) return shapes;

    const y = NODE_RADIUS + 7;
    const counts = { tried: tree.subtreeEnd[node] - node - 1, solutions: this.countSolutionsFound(node) };
    const buttonShapes = isCollapsed
      ? [
          createSvg("title", {}, formatMessage("collapsed", counts)),
          createIcon("collapsed", 0, y),
          createSvg("text", { y: y + 15 }, formatCompactNumber(counts.tried)),
        ]
      : [createSvg("circle", { cy: y, r: 5.5 }), createSvg("path", { d: `M-3 ${y}h6` })];
    if (isCollapsed && counts.solutions) shapes.push(createIcon("solution", halfWidth - 3, 2 - NODE_RADIUS));
    const hitArea = createSvg("rect", { x: -12, y: NODE_RADIUS, width: 24, height: 17 });
    return [...shapes, createSvg("g", { class: "collapse-button" }, hitArea, ...buttonShapes)];
  }

  drawLevelNames(minDepth, maxDepth) {
    const { gutter, levelHeight, height, unit } = this.camera;
    const maxLength = Math.round((gutter / unit - 14) / 6.6);
    const labels = [];
    for (let depth = minDepth; gutter && depth <= maxDepth; depth += Math.ceil((16 * unit) / levelHeight)) {
      const name = getLevelName(depth - 1);
      const text = name.length > maxLength ? `${name.slice(0, maxLength - 1)}…` : name;
      labels.push(createSvg("text", { x: 2, y: this.camera.getY(depth) + 4 * unit }, text));
    }
    updateChildren(this.levelLayer, [
      createSvg("rect", { width: Math.max(gutter - 6, 0), height }),
      ...labels,
    ]);
  }
}

function computeHalfWidth(labelWidth) {
  return Math.max(NODE_RADIUS, (labelWidth * CHARACTER_WIDTH) / 2 + (labelWidth > 2 ? 8 : 5));
}
