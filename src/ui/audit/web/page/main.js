// Keeping the page current. The live part is asked for every second; the rest only when the state has
// moved, and in a large project less often, so that watching never takes much of the machine.

const VIEWS = { plans: showPlans, spend: showSpend };
const loaded = { tip: undefined, notBefore: 0, view: null };

async function loadView() {
  const { view } = place();
  loaded.view = view;
  try {
    if (VIEWS[view]) VIEWS[view](await ask(view));
  } catch (error) {
    showIfChanged($(`#${view}`), error.message, () => empty(error.message));
  }
}

async function loadState(tip) {
  const began = performance.now();
  const board = await ask("board");
  $("#project").textContent = board.project;
  document.title = `${board.needs.length ? `(${board.needs.length}) ` : ""}${board.project} · git ralph`;
  showGraph(board.tasks);
  showNeeds(board.needs);
  await Promise.all([loadView(), showTask()]);
  Object.assign(loaded, { tip, notBefore: performance.now() + 4 * (performance.now() - began) });
}

async function poll() {
  try {
    if (!document.hidden || loaded.tip === undefined) {
      const live = await ask("live");
      showLive(live);
      if (live.tip !== loaded.tip && performance.now() >= loaded.notBefore) await loadState(live.tip);
    }
  } catch (error) {
    showPulse("failed", error.message.includes("fetch") ? "disconnected" : error.message);
  }
  setTimeout(poll, 1000);
}

function navigate() {
  const { view } = place();
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== view;
  for (const link of document.querySelectorAll("body > header a")) link.ariaCurrent = link.hash === `#${view}`;
  if (loaded.view === null) return;
  if (loaded.view !== view) loadView();
  showTask();
  frame();
}

addEventListener("hashchange", navigate);
addEventListener("keydown", (event) => event.key === "Escape" && (location.hash = addressOf()));
watchStage();
navigate();
poll();
