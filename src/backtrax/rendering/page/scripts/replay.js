// Replays the recorded search.
//
// `Replay` and `Practice` both produce a scene, which is the only input of the views:
//   tree, counts, sentence
//   event, node      the latest event and its node
//   currentNode      the last node of the path
//   getState(node)   "untried", "trying", or the status that is known so far
//   solutions        the solution nodes found so far
//   snapshot, previousSnapshot, line   the state and the source line, for a program

const EVENTS = ["start", "try", "pruned", "placed", "solution", "bounded", "dead_end", "backtrack", "end"];
const COUNT_NAMES = {
  try: "tried",
  placed: "placed",
  pruned: "rejected",
  dead_end: "dead_ends",
  backtrack: "backtracks",
  solution: "solutions",
};
const SOURCE_LINE_INDICES = { try: 0, start: 1, placed: 1, backtrack: 2 };
const STEPS_PER_SECOND = [0.5, 1, 1.5, 2, 3, 5, 10, 20, 50, 200, 1000, 10000];
const MAX_FRAME_SECONDS = 0.25;

/** The sequence of events, indexed for random access. */
class Timeline {
  stepsByEvent = Object.fromEntries(EVENTS.map((event) => [event, []]));
  events = [];
  nodes = [];

  constructor(tree) {
    /** For each node, the step that places or prunes it, and the step that leaves it. */
    this.entryStep = new Int32Array(tree.size);
    this.exitStep = new Int32Array(tree.size);

    const stack = [];
    const popNode = () => {
      const node = stack.pop();
      if (tree.getStatus(node) === "dead_end") this.addStep("dead_end", node);
      if (node) this.addStep("backtrack", node);
      this.exitStep[node] = this.lastStep;
    };
    tree.records.slice(0, data.lastNode + 1).forEach(({ depth, status }, node) => {
      while (stack.length > depth) popNode();
      this.addStep(node ? "try" : "start", node);
      if (node) this.addStep(status === "pruned" ? status : "placed", node);
      this.entryStep[node] = this.exitStep[node] = this.lastStep;
      if (status === "solution" || status === "bounded") this.addStep(status, node);
      if (status !== "pruned") stack.push(node);
    });
    while (stack.length > data.finalStackSize) popNode();
    this.addStep("end", data.bestNode ?? stack.at(-1) ?? 0);
    for (const node of stack) this.exitStep[node] = this.lastStep;
  }

  get lastStep() {
    return this.events.length - 1;
  }

  addStep(event, node) {
    this.stepsByEvent[event].push(this.events.length);
    this.events.push(event);
    this.nodes.push(node);
  }

  /** Returns the number of occurrences of `event` up to and including `step`. */
  countEvents(event, step) {
    const steps = this.stepsByEvent[event];
    let [low, high] = [0, steps.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (steps[middle] <= step) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  findNext(event, step) {
    return this.stepsByEvent[event][this.countEvents(event, step)];
  }
  findPrevious(event, step) {
    return this.stepsByEvent[event][this.countEvents(event, step - 1) - 1];
  }
}

class Replay {
  step = 0;

  constructor(tree) {
    this.tree = tree;
    this.timeline = new Timeline(tree);
    this.solutions = this.timeline.stepsByEvent.solution.map((step) => this.timeline.nodes[step]);
  }

  seek(step) {
    this.step = clamp(step ?? this.step, 0, this.timeline.lastStep);
  }

  selectNode(node) {
    if (node > data.lastNode) return;
    const hasResultStep = ["solution", "bounded"].includes(this.tree.getStatus(node));
    this.seek(this.timeline.entryStep[node] + hasResultStep);
  }

  /** Accepts `#step=N`, `#call=K`, `#return=K` and `#line=L`. With `call`, `line` is searched from there. */
  seekFragment(fragment) {
    const { tree, timeline } = this;
    const parameters = new URLSearchParams(fragment.slice(1));
    const [step, call, returned, line] = ["step", "call", "return", "line"].map(
      (name) => Number.parseInt(parameters.get(name)) || 0,
    );
    let remainingCalls = call || returned;
    const node = remainingCalls && tree.records.findIndex(({ isCall }) => isCall && !--remainingCalls);
    if (node < 0) return this.seek(timeline.lastStep);
    this.seek(step || (returned ? timeline.exitStep : timeline.entryStep)[node]);
    const match = line ? timeline.events.findIndex((_, i) => i >= this.step && this.getLine(i) === line) : -1;
    if (match >= 0) this.seek(match);
  }

  getLine(step) {
    const [event, record] = [this.timeline.events[step], this.tree.records[this.timeline.nodes[step]]];
    if (event === "end") return data.execution?.errorLine;
    return event in SOURCE_LINE_INDICES ? record.choice.sourceLines[SOURCE_LINE_INDICES[event]] : record.line;
  }

  /** Returns the program's state at `step`, or undefined if it was not recorded. */
  findSnapshot(step) {
    const { snapshots, lastDetailedNode } = data.execution;
    for (let earlierStep = step; earlierStep >= 0; earlierStep--) {
      const [event, node] = [this.timeline.events[earlierStep], this.timeline.nodes[earlierStep]];
      // A call that is pruned on entry has one step, after which it has returned.
      const prunedKind = earlierStep === step ? "placed" : "backtrack";
      const kind = { start: "placed", pruned: prunedKind }[event] ?? event;
      const snapshot = snapshots[kind]?.[node];
      if (snapshot || node > lastDetailedNode) return snapshot;
    }
  }

  createScene() {
    const { tree, timeline, step } = this;
    const [event, node] = [timeline.events[step], timeline.nodes[step]];
    const currentNode = ["try", "pruned", "backtrack"].includes(event) ? tree.parent[node] : node;
    const counts = Object.fromEntries(
      Object.entries(COUNT_NAMES).map(([counted, name]) => [name, timeline.countEvents(counted, step)]),
    );
    counts.rejected += timeline.countEvents("bounded", step);
    const getState = (other) => {
      if (other > counts.tried) return "untried";
      if (other === node && event === "try") return "trying";
      if (other === node && (event === "placed" || event === "start")) return "placed";
      const status = tree.getStatus(other);
      const isUndecided =
        status === "dead_end" && other === currentNode && !["dead_end", "end"].includes(event);
      return isUndecided ? "placed" : status;
    };
    return {
      tree,
      counts,
      event,
      node,
      currentNode,
      getState,
      sentence: this.formatSentence(event, node),
      solutions: this.solutions,
      line: this.getLine(step),
      snapshot: data.execution && this.findSnapshot(step),
      previousSnapshot: data.execution && this.findSnapshot(step - 1),
    };
  }

  formatSentence(event, node) {
    const { tree } = this;
    const [name, note] = [tree.getName(node), tree.getNote(node)];
    switch (event) {
      case "pruned":
      case "bounded":
        return tree.formatRejection("step_pruned", node);
      case "solution":
        return formatMessage("step_solution", { path: tree.formatPath(node) }) + (note && `: ${note}`);
      case "dead_end": {
        const defaultNote = formatMessage(data.pruning ? "none_promising" : "not_a_solution");
        return formatMessage("step_dead_end", { note: note || defaultNote });
      }
      case "end":
        return data.summary.map(localize).join(" ");
      default: {
        const variant = `step_${event}${data.execution ? "_program" : data.pruning ? "" : "_unpruned"}`;
        return formatMessage(variant in data.messages[language] ? variant : `step_${event}`, { name });
      }
    }
  }
}

/** Calls `onAdvance(stepCount)` at the selected rate. At high rates, one animation frame has many steps. */
class Player {
  speed = STEPS_PER_SECOND.indexOf(1.5);
  isPlaying = false;

  constructor(onAdvance) {
    this.onAdvance = onAdvance;
  }

  get rate() {
    return STEPS_PER_SECOND[this.speed];
  }

  setSpeed(speed) {
    this.speed = clamp(speed, 0, STEPS_PER_SECOND.length - 1);
  }

  play() {
    let [pendingSteps, previousTime] = [1, null];
    const onFrame = (time) => {
      pendingSteps += Math.min((time - (previousTime ?? time)) / 1000, MAX_FRAME_SECONDS) * this.rate;
      previousTime = time;
      this.frameRequest = requestAnimationFrame(onFrame);
      if (pendingSteps >= 1) this.onAdvance(Math.floor(pendingSteps));
      pendingSteps %= 1;
    };
    this.isPlaying = true;
    this.frameRequest = requestAnimationFrame(onFrame);
  }

  pause() {
    this.isPlaying = false;
    cancelAnimationFrame(this.frameRequest);
  }
}
