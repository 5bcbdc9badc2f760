// The text panels: legends, stack, candidates, code, variables, output, counts and solutions.

const MAX_FRAMES = 30;
const MAX_CHIPS = { stack: 12, practice: 400 };
const MAX_LISTED_SOLUTIONS = 1000;
const PYTHON_TOKEN =
  /(#.*|"[^"]*"|'[^']*'|\b(?:def|class|if|elif|else|not|and|or|for|while|in|is|return|yield|from|import|break|continue|global|nonlocal|lambda|True|False|None)\b)/;
const VALUE_TOKEN = /([\w.+-]+)/;

function renderLegends() {
  const createEntry = (name, ...shapes) =>
    createHtml(
      "li",
      {},
      createSvg("svg", { viewBox: "-9 -9 18 18", "aria-hidden": true }, ...shapes),
      formatMessage(`legend_${name}`),
    );
  const createCircle = (className) => createSvg("circle", { class: className, r: 6.5 });
  const createSquare = (className) =>
    createSvg("rect", { class: className, x: -7, y: -7, width: 14, height: 14 });
  select("#tree-legend").replaceChildren(
    createEntry("path", createCircle("legend-path")),
    createEntry("untried", createCircle("legend-untried")),
    ...Object.keys(data.icons).map((name) => createEntry(name, createIcon(name, 0, 1))),
  );
  if (!board) return;
  const entries = [
    createEntry("candidate", createSquare("candidate")),
    createEntry("pruned", createIcon("pruned", 0, 0)),
    board.hasLines && board.isGrid && createEntry("attacked", createSquare("attacked")),
    board.hasLines && createEntry("conflict", createSvg("path", { class: "conflict", d: "M-6 6L6-6" })),
    board.isGrid &&
      board.givens.length &&
      createEntry("given", createSvg("text", { y: 5 }, board.givens[0].text.slice(0, 1))),
    board.blocked.size && createEntry("blocked", createSquare("legend-blocked")),
  ];
  select("#board-legend").replaceChildren(...entries.filter(Boolean));
}

function createChip({ tree, node, currentNode, getState }, child, tabindex) {
  const classes = joinClasses(
    "chip",
    getState(child),
    tree.isAncestor(child, currentNode) && "on-path",
    child === node && "current",
  );
  const attributes = { class: classes, "data-node": child, title: tree.getName(child), tabindex };
  return createHtml("button", attributes, tree.getChoice(child).shortLabel);
}

function formatFrameName(tree, node) {
  const depth = tree.getDepth(node);
  const values = data.execution?.snapshots.placed[node]?.[0];
  if (!values) return getLevelName(depth) || formatMessage("level", { depth: depth + !data.execution });
  const { variables, parameterCount, usesStack } = data.execution;
  const parameters = variables
    .slice(0, parameterCount)
    .map((name, i) => `${name}=${localize(data.texts[values[i]])}`);
  if (usesStack && !(node && parameterCount)) return formatMessage("level", { depth });
  return usesStack ? parameters.join(", ") : `${data.execution.function}(${parameters.join(", ")})`;
}

function createStackFrame(scene, node) {
  const { tree, currentNode, getState } = scene;
  const isPartial = tree.openNodes.has(node);
  // The untried part of a partial list would reveal where the search stops.
  const children = tree.getChildren(node).filter((child) => !isPartial || getState(child) !== "untried");
  const latestIndex = children.findLastIndex((child) =>
    node === currentNode ? getState(child) !== "untried" : tree.isAncestor(child, currentNode),
  );
  const start = clamp(latestIndex - MAX_CHIPS.stack + 3, 0, Math.max(0, children.length - MAX_CHIPS.stack));
  const chips = children.slice(start, start + MAX_CHIPS.stack).map((child) => createChip(scene, child, -1));
  if (start) chips.unshift("…");
  if (isPartial || start + MAX_CHIPS.stack < children.length) chips.push("…");
  const name = formatFrameName(tree, node);
  return createHtml(
    "li",
    { class: node === currentNode ? "top" : "" },
    createHtml("span", { class: "frame-name", title: name }, name),
    createHtml("div", {}, ...chips),
  );
}

function renderStack(scene) {
  const { tree, currentNode, isPractice } = scene;
  const nodes = [0, ...tree.getPath(currentNode)].slice(-MAX_FRAMES);
  const frames = nodes.filter((node) => data.execution || tree.hasChildren(node));
  select("#path").textContent = data.execution ? "" : `path = ${tree.formatPath(currentNode)}`;
  updateChildren(
    select("#stack"),
    frames.map((node) => createStackFrame(scene, node)),
  );
  const candidates = isPractice ? tree.getChildren(currentNode).slice(0, MAX_CHIPS.practice) : [];
  select("#level-name").textContent = candidates.length ? getLevelName(tree.getDepth(currentNode)) : "";
  updateChildren(
    select("#candidates"),
    candidates.map((child) => createChip(scene, child, 0)),
  );
}

/** Returns, for each line of the textbook search, its code, the events that highlight it and its comment. */
function listPseudocodeLines(isPractice) {
  const { usesBound, maximizes, extendsSolutions, stopsAtFirst } = data.problem;
  const pruning = data.pruning || isPractice;
  return [
    ["def visit(path):", ["start"]],
    ["  if is_solution(path):", pruning ? [] : ["dead_end"]],
    stopsAtFirst
      ? ["    return True", ["solution", "end"], "code_solution"]
      : ["    report(path)", ["solution"], "code_solution"],
    !stopsAtFirst && !extendsSolutions && ["    return", []],
    usesBound && [`  if bound(path) ${maximizes ? "<=" : ">="} best:`, []],
    usesBound && ["    return", ["bounded"], "code_prune"],
    ["  for c in candidates(path):", pruning ? ["dead_end"] : ["try"]],
    pruning && ["    if not promising(path, c):", ["try"]],
    pruning && ["      continue", ["pruned"], "code_prune"],
    ["    path.append(c)", ["placed"], "code_choose"],
    [stopsAtFirst ? "    if visit(path): return True" : "    visit(path)", []],
    ["    path.pop()", ["backtrack"], "code_undo"],
    stopsAtFirst && ["  return False", []],
  ].filter(Boolean);
}

function createCodeLine(code, attributes) {
  const getTag = (token) => (token[0] === "#" ? "i" : /^['"]/.test(token) ? "q" : "b");
  const tokens = code
    .split(PYTHON_TOKEN)
    .map((token, i) => (i % 2 ? createHtml(getTag(token), {}, token) : token));
  return createHtml("div", attributes, createHtml("span", {}, ...tokens));
}

function renderCode({ event, isPractice, line, getState, currentNode }) {
  const block = select("#code");
  if (!data.execution) {
    const shownEvent = event === "end" && getState(currentNode) !== "solution" ? null : event;
    const createLine = ([code, events, comment]) =>
      createCodeLine(
        comment ? `${code.padEnd(20)}# ${formatMessage(comment)}` : code,
        events.includes(shownEvent) ? { "aria-current": "step" } : {},
      );
    return updateChildren(block, listPseudocodeLines(isPractice).map(createLine));
  }
  if (!block.children.length)
    for (const [id, number, code] of data.execution.source)
      block.append(createCodeLine(code, { "data-line": id, "data-number": number }));
  block.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const element = block.querySelector(`[data-line="${line}"]`);
  if (!element) return;
  element.setAttribute("aria-current", "step");
  const margin = Math.min(2 * element.offsetHeight, block.clientHeight / 3);
  const minScroll = element.offsetTop + element.offsetHeight + margin - block.clientHeight;
  block.scrollTop = clamp(block.scrollTop, minScroll, element.offsetTop - margin);
}

/** Replaces each span of `text` that is in backticks by a code element. */
function highlightCodeSpans(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? createHtml("code", {}, part) : part));
}

/** Highlights the tokens of `value` that differ from `oldValue`. */
function highlightChanges(value, oldValue) {
  const [tokens, oldTokens] = [value.split(VALUE_TOKEN), oldValue.split(VALUE_TOKEN)];
  return tokens.map((token, i) => (i % 2 && token !== oldTokens[i] ? createHtml("mark", {}, token) : token));
}

function renderState({ snapshot, previousSnapshot }) {
  const { variables, lastDetailedNode } = data.execution;
  const createRow = (name, index) => {
    const [value, oldValue] = [snapshot, previousSnapshot ?? snapshot].map(([values]) =>
      localize(data.texts[values[index]]),
    );
    const history = value !== oldValue && oldValue.length <= 40 ? [createHtml("del", {}, oldValue)] : [];
    const cells = [
      createHtml("dt", {}, name),
      createHtml("dd", {}, ...highlightChanges(value, oldValue), ...history),
    ];
    return createHtml("div", { class: value === oldValue ? "" : "changed" }, ...cells);
  };
  updateChildren(select("#variables"), snapshot ? variables.map(createRow) : []);
  const isUnrecorded = !snapshot && lastDetailedNode < data.tree.nodes.length - 1;
  select("#detail-limit").textContent = isUnrecorded
    ? formatMessage("detail_limit", { count: lastDetailedNode })
    : "";
}

const outputBytes = new TextEncoder().encode(data.execution?.output);

function renderOutput({ snapshot, event }) {
  const end = event === "end" ? outputBytes.length : Math.min(snapshot?.[2] ?? 0, outputBytes.length);
  select("#output").textContent = new TextDecoder().decode(
    outputBytes.subarray(Math.max(0, end - 5000), end),
  );
}

function renderCounts({ counts }) {
  const createEntry = ([name, count]) =>
    createHtml(
      "div",
      {},
      createHtml("dt", {}, formatMessage(`count_${name}`)),
      createHtml("dd", { "data-count": name }, formatNumber(count)),
    );
  updateChildren(select("#counts"), Object.entries(counts).map(createEntry));
}

function renderSolutions({ tree, counts, solutions, isPractice }) {
  const list = select("#solutions");
  const count = Math.min(counts.solutions, MAX_LISTED_SOLUTIONS);
  if (isPractice || list.dataset.isPractice === "true") list.replaceChildren();
  list.dataset.isPractice = Boolean(isPractice);
  while (list.children.length > count) list.lastChild.remove();
  for (const node of solutions.slice(list.children.length, count))
    list.append(
      createHtml("li", {}, createHtml("button", { "data-node": node, tabindex: -1 }, tree.formatPath(node))),
    );
  select("#solutions-panel").hidden = !count;
}
