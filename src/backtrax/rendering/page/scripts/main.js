// The entry point. After every action, the active mode creates a scene and each view renders it.

const URL_UPDATE_DELAY_MILLISECONDS = 150;
const EVENT_ICONS = {
  start: "M10 6v0M10 9.5v5",
  try: "M7.3 7.8a2.7 2.7 0 1 1 4 2.3c-.9.5-1.3 1-1.3 1.7M10 14.7v0",
  pruned: "M6.5 6.5l7 7m0-7l-7 7",
  bounded: "M6.5 6.5l7 7m0-7l-7 7",
  placed: "M10 5v10M6 11l4 4 4-4",
  solution: "M5.5 10.5l3 3 6-7",
  dead_end: "M10 5v8.5M5.5 13.5h9",
  backtrack: "M8 5L5 8l3 3M5 8h6.5a3.2 3.2 0 0 1 0 6.5H9",
  end: "M6.5 6.5h7v7h-7z",
};

class App {
  constructor() {
    const { problem, execution } = data;
    const tree = Tree.deserialize(data.tree);
    this.mode = this.replay = new Replay(tree);
    this.practice =
      problem && new Practice(problem.practiceTree ? Tree.deserialize(problem.practiceTree) : tree);
    this.player = new Player((stepCount) => this.advanceReplay(stepCount));

    const onSelectNode = (node) => this.runAction(() => this.mode.selectNode(node));
    const onSelectSquare = (square) => this.runAction(() => this.mode.selectSquare?.(square));
    const onZoom = () => renderCommandStates(this.commands);
    this.treeView = new TreeView(select("#tree"), data.lastNode + 1, { onSelectNode, onZoom });
    this.boardView = board && new BoardView(select("#board svg"), onSelectSquare);
    this.commands = createCommands(this);
    addCommandListeners(this.commands, () => this.render());
    this.addNodeButtonListeners(onSelectNode);
    this.initializeSliders();
    addEventListener("hashchange", () => this.runAction(() => this.replay.seekFragment(location.hash)));

    document.body.classList.toggle("program", Boolean(execution));
    select("#board-panel").hidden = !board;
    select("#state-panel").hidden = !execution;
    select("#output-panel").hidden = !execution?.output;
    select("#modes").hidden = !problem;
    select("#cut-off").hidden = !data.isCutOff;
    if (execution) select("#code-panel h2").dataset.message = "source";
    if (execution) select("#stack-panel h2").dataset.message = "call_stack";
    this.replay.seekFragment(location.hash);
    this.renderStaticText();
    this.render();
  }

  addNodeButtonListeners(onSelectNode) {
    for (const container of selectAll("#stack, #solutions, #candidates"))
      container.addEventListener("click", (event) => {
        const button = event.target.closest("[data-node]");
        if (!button || event.detail > 1) return;
        onSelectNode(Number(button.dataset.node));
        // Rendering replaces the buttons, so a keyboard user needs the focus restored.
        if (!event.detail) (select("#candidates .untried") ?? select("[data-command=backtrack]")).focus();
      });
  }

  initializeSliders() {
    const { stepsByEvent, lastStep } = this.replay.timeline;
    const ticks = new Set(stepsByEvent.solution.map((step) => Math.round((1000 * step) / lastStep)));
    setAttributes(select("#ticks path"), { d: [...ticks].map((x) => `M${x} 0v1`).join("") });
    setAttributes(select("#scrubber"), { max: lastStep }).addEventListener("input", ({ target }) =>
      this.runAction(() => this.replay.seek(target.valueAsNumber)),
    );
    setAttributes(select("#speed"), { max: STEPS_PER_SECOND.length - 1 }).addEventListener(
      "input",
      ({ target }) => {
        this.player.setSpeed(target.valueAsNumber);
        this.render();
      },
    );
  }

  runAction(action) {
    this.player.pause();
    action();
    this.render();
  }

  advanceReplay(stepCount) {
    this.replay.seek(this.replay.step + stepCount);
    if (this.replay.step === this.replay.timeline.lastStep) this.player.pause();
    this.render();
  }

  renderStaticText() {
    document.documentElement.lang = language;
    for (const element of selectAll("[data-message]"))
      element.textContent = formatMessage(element.dataset.message);
    for (const element of selectAll("[data-label]"))
      element.setAttribute("aria-label", formatMessage(element.dataset.label));
    const programNotation = data.execution?.usesStack ? "notation_stack" : "notation_calls";
    const notation = [
      data.execution ? programNotation : "notation",
      ...(board?.isGrid ? ["notation_board"] : []),
    ];
    document.title = select("h1").textContent = localize(data.title);
    select("#heading").textContent = localize(data.heading);
    select("#statement").textContent = localize(data.statement);
    select("#notation").textContent = notation.map((key) => formatMessage(key)).join(" ");
    select("#savings").textContent = data.savings.map(localize).join(" ");
    renderLegends();
    renderCommandLabels(this.commands);
  }

  render() {
    const scene = this.mode.createScene();
    const { event, sentence, tree, isPractice } = scene;
    select("#narration").className = event;
    setAttributes(select("#narration path"), { d: EVENT_ICONS[event] });
    const sentenceParts = data.execution ? highlightCodeSpans(sentence) : [sentence];
    setAttributes(select("#sentence"), {
      "aria-live": this.player.isPlaying ? "off" : "polite",
    }).replaceChildren(...sentenceParts);
    select("#tree-size").textContent = formatMessage("tree_size", {
      count: isPractice ? tree.size : data.lastNode + 1,
    });
    this.renderControls(scene);
    this.boardView?.render(scene);
    renderStack(scene);
    renderCounts(scene);
    renderSolutions(scene);
    if (data.execution) renderState(scene);
    if (data.execution) renderOutput(scene);
    // These two measure the page, so they come last.
    renderCode(scene);
    this.treeView.render(scene, this.player.isPlaying && this.player.rate > 10 ? 1 : undefined);
    for (const element of selectAll(".bottom-anchored")) element.scrollTop = 0;
    this.scheduleUrlUpdate();
  }

  renderControls({ isPractice = false }) {
    const { step, timeline } = this.replay;
    const { speed, rate } = this.player;
    select("#replay-controls").hidden = isPractice;
    select("#practice-controls").hidden = !isPractice;
    select("#scrubber").value = step;
    select("#position").textContent = formatMessage("position", { step, steps: timeline.lastStep });
    select("#speed").value = speed;
    select("#rate").textContent = formatMessage(rate === 1 ? "rate_one" : "rate", { rate });
    select("[data-command=backtrack]").classList.toggle("primary", isPractice && this.practice.mustBacktrack);
    renderCommandStates(this.commands);
  }

  /** Debounced, because browsers limit the rate of `replaceState`. A sandboxed frame has no URL to update. */
  scheduleUrlUpdate() {
    const { step } = this.replay;
    if (!/^(file|https?):$/.test(location.protocol) || (!step && !location.hash)) return;
    const updateUrl = () => history.replaceState(null, "", `#step=${step}`);
    if (!this.urlTimer) updateUrl();
    clearTimeout(this.urlTimer);
    this.urlTimer = setTimeout(() => (this.urlTimer = updateUrl()), URL_UPDATE_DELAY_MILLISECONDS);
  }
}

new App();
