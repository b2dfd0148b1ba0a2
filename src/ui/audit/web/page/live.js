// The side of the page: what needs a person, what each slot is doing, and the events as they come.

const NEEDS_LISTED = 20;

function showNeeds(needs) {
  const need = ({ kind, task, title, reason, command }) =>
    h(
      "div",
      { class: "panel need" },
      taskLink({}, task, badge(kind === "failed" ? "failed" : "held", kind), " ", title),
      h("p", {}, reason),
      h("code", {}, command),
    );
  const more = needs.length - NEEDS_LISTED;
  showIfChanged($("#needs"), needs, () => [
    needs.length > 0 && h("h2", {}, `Needs you · ${needs.length}`),
    needs.slice(0, NEEDS_LISTED).map(need),
    more > 0 && h("small", {}, `and ${more} more, in `, h("code", {}, "git ralph report")),
  ]);
}

function slotsOf(run) {
  const slot = ({ task, title, attempt, since, activity, usage }) => {
    const spent = usage.cost_usd == null ? "" : ` · ${money(usage.cost_usd)}`;
    const facts = h("small", {}, h("code", {}, `${task}@${attempt}`), " · ", h("time", { datetime: since }), spent);
    return h("div", { class: "panel slot" }, taskLink({}, task, title), facts, activity && h("p", {}, activity));
  };
  if (run.state === "crashed")
    return h("p", {}, badge("failed", "crashed"), " ", h("code", {}, "git ralph run"), " carries on.");
  const waiting = run.state === "waiting" && h("p", {}, `Waiting until ${clock(run.until)}: ${run.reason}`);
  return [waiting, run.tasks.map(slot), !waiting && !run.tasks.length && h("p", {}, "Between tasks.")];
}

// An event's shade and words. Those that only announce another have none, nor have the runs that
// a gate is compared with, which may well be meant to fail.
function telling(it) {
  return {
    run_start: () => ["running", `Run started with ${count(it.jobs, "slot")}`],
    plan_imported: () => ["blocked", `Imported ${it.file}`],
    feature_start: () => ["blocked", `${it.branch}, with ${it.agent}`],
    setup_start: () => ["blocked", `Setting up: ${it.command}`],
    base_fails: () => ["failed", `The base fails ${it.gate}`],
    task_start: () => ["running", `Started: ${it.title}`],
    gate_result: () =>
      it.purpose === "candidate" && [
        it.passed ? "blocked" : "failed",
        `Gate ${it.passed ? "passed" : "failed"}: ${it.gate}`,
      ],
    review: () => ["blocked", `${it.role} says ${it.verdict.replaceAll("_", " ")}`],
    task_end: () => [
      shadeOf(it.outcome),
      `${it.outcome[0].toUpperCase()}${it.outcome.slice(1).replaceAll("_", " ")}: ${it.title}`,
    ],
    hold: () => ["held", `Held: ${it.reason}`],
    wait: () => ["held", `Waiting: ${it.reason}`],
    notice: () => ["blocked", it.message],
    error: () => ["failed", it.message],
    run_end: () => [it.exit ? "held" : "proven", `Run ended after ${count(it.attempts, "attempt")}`],
  }[it.event]?.();
}

function eventRow(event) {
  const [shade, words] = telling(event) || [];
  const said = event.task ? taskLink({ title: words }, event.task, words) : h("span", { title: words }, words);
  return words && h("li", { "data-state": shade }, h("small", {}, clock(event.time)), said);
}

function showLive({ runs, events }) {
  showIfChanged($("#slots"), runs, () => [
    h("h2", {}, "Running"),
    runs.length ? runs.map(slotsOf) : h("p", {}, "No run is live."),
  ]);
  showIfChanged(
    $("#events"),
    events,
    () => events.length > 0 && [h("h2", {}, "Events"), h("ol", {}, events.toReversed().map(eventRow))],
  );
  for (const time of document.querySelectorAll("#slots time")) time.textContent = duration(time.dateTime, Date.now());
  const live = runs.filter((run) => run.state !== "crashed").length;
  showPulse(live ? "running" : "blocked", live ? `${count(live, "run")} live` : "idle");
}

function showPulse(shade, words) {
  showIfChanged($("#pulse"), words, () => badge(shade, words));
}
