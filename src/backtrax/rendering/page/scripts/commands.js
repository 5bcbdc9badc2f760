// The actions of buttons and keyboard shortcuts. A command's name is also its message key.

const KEY_NAMES = { " ": "Space", ArrowRight: "→", ArrowLeft: "←", "=": "+" };

/** Each command has `run`, and optionally `shortcut`, `isEnabled` and `isPressed`. */
function createCommands(app) {
  const { replay, practice, player, treeView } = app;
  const { timeline } = replay;
  const isReplaying = () => app.mode === replay;
  const hasPractice = () => Boolean(practice);

  const createSeekCommand = (shortcut, getTargetStep) => ({
    shortcut,
    isEnabled: () => isReplaying() && (getTargetStep() ?? replay.step) !== replay.step,
    run: () => app.runAction(() => replay.seek(getTargetStep())),
  });
  const setMode = (mode) => app.runAction(() => (app.mode = mode));

  function togglePlayback() {
    if (player.isPlaying) return player.pause();
    if (replay.step === timeline.lastStep) replay.seek(0);
    player.play();
  }

  function toggleTheme() {
    const root = document.documentElement;
    root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
  }

  return {
    toggle_playback: {
      shortcut: "Space",
      isEnabled: isReplaying,
      isPressed: () => player.isPlaying,
      run: togglePlayback,
    },
    next_step: createSeekCommand("→", () => Math.min(replay.step + 1, timeline.lastStep)),
    previous_step: createSeekCommand("←", () => Math.max(replay.step - 1, 0)),
    first_step: createSeekCommand("Home", () => 0),
    last_step: createSeekCommand("End", () => timeline.lastStep),
    next_solution: createSeekCommand("S", () => timeline.findNext("solution", replay.step)),
    previous_solution: createSeekCommand("Shift S", () => timeline.findPrevious("solution", replay.step)),
    next_backtrack: createSeekCommand("B", () => timeline.findNext("backtrack", replay.step)),
    previous_backtrack: createSeekCommand("Shift B", () => timeline.findPrevious("backtrack", replay.step)),
    increase_speed: { shortcut: "]", run: () => player.setSpeed(player.speed + 1) },
    decrease_speed: { shortcut: "[", run: () => player.setSpeed(player.speed - 1) },
    zoom_in: { shortcut: "+", run: () => treeView.zoomBy(1.4) },
    zoom_out: { shortcut: "-", run: () => treeView.zoomBy(1 / 1.4) },
    toggle_fit: {
      shortcut: "0",
      isPressed: () => treeView.camera.fitsTree,
      run: () => treeView.camera.toggleFit(),
    },
    toggle_collapse: {
      shortcut: "F",
      isPressed: () => treeView.autoCollapses,
      run: () => treeView.toggleAutoCollapse(),
    },
    replay_mode: { isPressed: isReplaying, run: () => setMode(replay) },
    practice_mode: { isEnabled: hasPractice, isPressed: () => !isReplaying(), run: () => setMode(practice) },
    toggle_mode: {
      shortcut: "T",
      isEnabled: hasPractice,
      run: () => setMode(isReplaying() ? practice : replay),
    },
    backtrack: {
      shortcut: "Backspace",
      isEnabled: () => !isReplaying() && practice.canBacktrack,
      run: () => practice.backtrack(),
    },
    restart: { shortcut: "R", isEnabled: () => !isReplaying(), run: () => practice.restart() },
    toggle_theme: { shortcut: "D", run: toggleTheme },
    toggle_language: {
      shortcut: "L",
      run: () => {
        toggleLanguage();
        app.renderStaticText();
      },
    },
    show_shortcuts: { shortcut: "?", run: () => select("#shortcuts").showModal() },
    close_shortcuts: { run: () => select("#shortcuts").close() },
  };
}

function getShortcut({ key, code, shiftKey }) {
  // With a Korean layout active, only `code` identifies a letter key.
  const letter = /^[ -~]$/.test(key) ? key.match(/[a-z]/i)?.[0] : code.match(/^Key(.)$/)?.[1];
  return letter ? `${shiftKey ? "Shift " : ""}${letter.toUpperCase()}` : (KEY_NAMES[key] ?? key);
}

function addCommandListeners(commands, onRun) {
  function runCommand(command) {
    if (command.isEnabled?.() === false) return;
    command.run();
    onRun();
  }

  for (const button of selectAll("[data-command]"))
    button.addEventListener("click", () => runCommand(commands[button.dataset.command]));

  // A control that was used with a pointer gives up the focus, so that Space and the arrow keys still step.
  for (const type of ["click", "pointerup"])
    document.addEventListener(type, (event) => {
      if (type === "pointerup" || event.detail) event.target.closest("button, input")?.blur();
    });

  document.addEventListener("keydown", (event) => {
    const shortcut = getShortcut(event);
    const command = Object.values(commands).find((candidate) => candidate.shortcut === shortcut);
    const isHandledByTarget =
      shortcut === "Space"
        ? event.target.matches("button")
        : event.target.matches("#speed") && "←→".includes(shortcut);
    const hasModifier = event.metaKey || event.ctrlKey !== event.altKey; // Ctrl with Alt is AltGr
    if (!command || isHandledByTarget || hasModifier || select("#shortcuts").open) return;
    event.preventDefault();
    runCommand(command);
  });
}

function renderCommandLabels(commands) {
  for (const button of selectAll("[data-command]")) {
    const name = button.dataset.command;
    const { shortcut } = commands[name];
    button.title = shortcut ? `${formatMessage(name)} (${shortcut})` : "";
    button.setAttribute("aria-label", formatMessage(name));
  }
  const createRow = ([name, { shortcut }]) =>
    shortcut
      ? [createHtml("dt", {}, createHtml("kbd", {}, shortcut)), createHtml("dd", {}, formatMessage(name))]
      : [];
  select("#shortcuts dl").replaceChildren(...Object.entries(commands).flatMap(createRow));
}

function renderCommandStates(commands) {
  for (const button of selectAll("[data-command]")) {
    const { isEnabled, isPressed } = commands[button.dataset.command];
    button.disabled = isEnabled?.() === false;
    if (isPressed) setAttributes(button, { "aria-pressed": isPressed() });
  }
}
