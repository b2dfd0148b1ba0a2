// Spend over time, and how each model has done.

const CHART = { width: 820, height: 260, left: 56, bottom: 26, top: 10, points: 600 };

// Dollars where any are known; else tokens; else only the attempts can be counted.
function measureOf(attempts) {
  if (attempts.some((it) => it.usd)) return { name: "Spend", of: (it) => it.usd ?? 0, format: money };
  if (attempts.some((it) => it.tokens)) return { name: "Tokens", of: (it) => it.tokens, format: compact };
  return { name: "Attempts", of: () => 1, format: compact };
}

function chart(attempts, measure) {
  const sums = { all: 0, lost: 0 };
  const running = attempts.map((attempt) => {
    sums.all += measure.of(attempt);
    sums.lost += attempt.landed ? 0 : measure.of(attempt);
    return { time: Date.parse(attempt.ended), ...sums };
  });
  const every = Math.ceil(running.length / CHART.points);
  const points = running.filter((_, at) => (running.length - 1 - at) % every === 0);
  const margin = Math.max(1000, (running.at(-1).time - running[0].time) / 50);
  const [first, last] = [running[0].time - margin, running.at(-1).time + margin];
  const power = 10 ** Math.floor(Math.log10(sums.all / 4));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => 4 * step >= sums.all);
  const levels = Array.from({ length: Math.ceil(sums.all / step) + 1 }, (_, at) => at * step);
  const floor = CHART.height - CHART.bottom;
  const x = (time) => CHART.left + ((time - first) / (last - first)) * (CHART.width - CHART.left);
  const y = (value) => floor - (value / levels.at(-1)) * (floor - CHART.top);

  const series = (name) => {
    const d = `M${x(first)} ${floor}${points.map((point) => `H${x(point.time)}V${y(point[name])}`).join("")}H${x(last)}`;
    return svg("g", { class: name }, svg("path", { class: "area", d: `${d}V${floor}z` }), svg("path", { d }));
  };
  const isBrief = last - first < 600_000;
  const moment = (time) => (last - first > 86_400_000 ? `${day(time)} ${clock(time)}` : clock(time, isBrief));
  const times = [0.1, 0.3, 0.5, 0.7, 0.9].map((part) => first + part * (last - first));
  return svg(
    "svg",
    {
      class: "chart",
      role: "img",
      "aria-label": `${measure.name} over time`,
      viewBox: `0 0 ${CHART.width} ${CHART.height}`,
    },
    levels.map((level) => [
      svg("line", { x1: CHART.left, x2: CHART.width, y1: y(level), y2: y(level) }),
      svg("text", { class: "level", x: CHART.left - 8, y: y(level) + 4 }, measure.format(level)),
    ]),
    times.map((time) => svg("text", { x: x(time), y: CHART.height - 6 }, moment(time))),
    series("all"),
    series("lost"),
  );
}

function modelTable(models) {
  const row = (cell, values) =>
    h(
      "tr",
      {},
      values.map((value) => h(cell, {}, value)),
    );
  const cells = (it) => [
    it.key,
    `${it.first_attempt_passes} of ${it.first_attempts}`,
    it.attempts,
    it.proven,
    it.caught_cheats,
    it.cost_per_proven_usd == null ? "–" : `${it.attempts_of_unknown_cost ? "≥ " : ""}${money(it.cost_per_proven_usd)}`,
  ];
  const names = ["Model", "Passed first time", "Attempts", "Proven", "Caught cheats", "Per proven task"];
  return h(
    "table",
    {},
    row("th", names),
    models.map((model) => row("td", cells(model))),
  );
}

function showSpend({ attempts, models }) {
  if (!attempts.length) return show($("#spend"), empty("Nothing has been spent yet."));
  const sum = (of) => attempts.reduce((sum, attempt) => sum + of(attempt), 0);
  const [unknown, measure] = [sum((it) => (it.usd == null ? 1 : 0)), measureOf(attempts)];
  const figure = (value, name) => h("div", { class: "panel" }, h("b", {}, value), h("small", {}, name));
  const figures = [
    unknown === attempts.length
      ? figure("unknown", "spent")
      : figure(money(sum((it) => it.usd ?? 0)), unknown ? `spent, and ${unknown} of unknown cost` : "spent"),
    figure(compact(sum((it) => it.tokens)), "tokens"),
    figure(attempts.length, "attempts"),
    figure(
      sum((it) => Number(it.landed)),
      "landed",
    ),
  ];
  const legend = [badge("running", "all attempts"), badge("failed", "did not land")];
  show(
    $("#spend"),
    h("div", { class: "figures" }, figures),
    h("div", { class: "panel" }, h("h2", {}, `${measure.name} over time`, legend), chart(attempts, measure)),
    models.length > 0 && h("div", { class: "panel" }, modelTable(models)),
  );
}
