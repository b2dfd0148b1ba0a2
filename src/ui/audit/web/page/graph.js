// The task graph. A canvas draws the edges and, from afar, the tasks as coloured blocks; only the tasks
// that are in view and large enough to read are elements. So ten thousand cost little more than ten.

const STATES = ["running", "held", "pending", "ready", "blocked", "proven", "forced", "imported", "dropped"];
const CARD = { width: 176, height: 64, column: 212, row: 78 };
const HEADING = 44;
const READABLE = 0.45;

const graph = {
  tasks: [],
  hidden: new Set(),
  boxes: [],
  links: [],
  bands: [],
  size: { width: 0, height: 0 },
  camera: { x: 0, y: 0, scale: 1 },
  isSteered: false,
  elements: new Map(),
};

// Work flows from a dependency to its task, and from a subtask to its parent.
function edgesAmong(tasks) {
  const number = new Map(tasks.map((task, at) => [task.id, at]));
  const edges = tasks.flatMap((task, at) => [
    ...task.after.map((id) => [number.get(id), at, "after"]),
    [at, number.get(task.parent), "part"],
  ]);
  return edges.filter(([from, to]) => from !== undefined && to !== undefined);
}

// Cells for joined tasks. A tall layer spills into more columns and a long chain wraps, like text.
function cellsOf({ vertices, edges }, limit) {
  const columns = layers(ranks(vertices.length, edges), edges).flatMap((layer) => chunks(layer, limit));
  const block = { cells: [], width: Math.min(columns.length, limit), height: 0 };
  for (const strip of chunks(columns, limit)) {
    const height = greatest(strip.map((column) => column.length));
    strip.forEach((column, x) => {
      const top = block.height + (height - column.length) / 2;
      column.forEach((vertex, y) => block.cells.push([vertices[vertex], x, top + y]));
    });
    block.height += height + 0.3;
  }
  return block;
}

function chunks(items, size) {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

// Put blocks side by side in rows of at most this width. Each gains its `x` and `y`.
function shelve(blocks, limit, gap) {
  const size = { width: 0, height: 0 };
  let [x, y] = [0, 0];
  for (const block of blocks) {
    if (x > 0 && x + block.width > limit) [x, y] = [0, size.height];
    Object.assign(block, { x, y });
    size.width = Math.max(size.width, x + block.width);
    size.height = Math.max(size.height, y + block.height);
    x += block.width + gap;
  }
  return size;
}

function arrange(tasks) {
  const side = (number) => Math.max(6, Math.ceil(Math.sqrt(number * 0.8)));
  const bands = Array.from(
    Map.groupBy(tasks, (task) => task.feature),
    ([name, own]) => {
      const joined = components(own.length, edgesAmong(own)).sort(
        (one, other) => other.vertices.length - one.vertices.length,
      );
      const blocks = joined.map((component) => cellsOf(component, side(own.length) + 2));
      const { width, height } = shelve(
        blocks,
        Math.max(side(own.length) - 2, greatest(blocks.map((it) => it.width))),
        0,
      );
      return { name, own, blocks, width: width * CARD.column, height: height * CARD.row + HEADING };
    },
  );
  const area = bands.reduce((sum, band) => sum + band.width * band.height, 0);
  const size = shelve(bands, Math.max(4 * CARD.column, Math.sqrt(area * 1.6)), 40);
  const boxes = bands.flatMap((band) =>
    band.blocks.flatMap((block) =>
      block.cells.map(([vertex, x, y]) => ({
        task: band.own[vertex],
        x: band.x + (block.x + x) * CARD.column,
        y: band.y + HEADING + (block.y + y) * CARD.row,
      })),
    ),
  );
  const links = edgesAmong(boxes.map((box) => box.task)).map(([from, to, kind]) => [boxes[from], boxes[to], kind]);
  return { bands, boxes, links, size };
}

function showGraph(tasks = graph.tasks) {
  graph.tasks = tasks;
  const features = [...new Set(tasks.map((task) => task.feature))].sort();
  const [feature, words] = [$("#feature").value, $("#search").value.trim().toLowerCase()];
  showIfChanged($("#feature"), features, () => [
    h("option", { value: "" }, "All features"),
    features.map((name) => h("option", { selected: name === feature ? "" : null }, name)),
  ]);
  const found = tasks.filter(
    (task) => (!feature || task.feature === feature) && `${task.id} ${task.title}`.toLowerCase().includes(words),
  );
  const byState = Map.groupBy(found, (task) => task.state);
  const counts = STATES.filter((state) => byState.has(state)).map((state) => [state, byState.get(state).length]);
  showIfChanged($("#states"), counts, () => counts.map(stateSwitch));

  Object.assign(graph, arrange(found.filter((task) => !graph.hidden.has(task.state))));
  $("#nothing").hidden = graph.boxes.length > 0;
  show(
    $("#nothing"),
    tasks.length ? "No task matches." : ["There are no tasks yet. ", h("code", {}, 'git ralph add "…"')],
  );
  frame();
}

function stateSwitch([state, number]) {
  const click = (event) => {
    if (!graph.hidden.delete(state)) graph.hidden.add(state);
    event.currentTarget.ariaPressed = !graph.hidden.has(state);
    refilter();
  };
  return h("button", { "data-state": state, "aria-pressed": !graph.hidden.has(state), click }, `${number} ${state}`);
}

function refilter() {
  graph.isSteered = false;
  showGraph();
}

// Until a person moves the camera it shows everything, or where that cannot be read, the chosen task.
function frame() {
  const { clientWidth: width, clientHeight: height } = $("#stage");
  if (!graph.isSteered && width > 0) {
    const scale = Math.min(1, (width - 24) / graph.size.width, (height - 32) / graph.size.height);
    const chosen = scale < READABLE && graph.boxes.find((box) => box.task.id === place().task);
    graph.camera = chosen
      ? closeUp(chosen)
      : { scale, x: Math.max(24, (width - (graph.size.width - 36) * scale) / 2), y: 12 };
  }
  repaint();
}

function closeUp(box) {
  const [{ clientWidth: width, clientHeight: height }, scale] = [$("#stage"), 0.8];
  return { scale, x: width / 2 - (box.x + CARD.width / 2) * scale, y: height / 2 - (box.y + CARD.height / 2) * scale };
}

function lookCloser(atX, atY) {
  const { x, y, scale } = graph.camera;
  if (scale >= READABLE || !graph.boxes.length) return;
  const distance = (box) => Math.hypot(box.x * scale + x - atX, box.y * scale + y - atY);
  const nearest = graph.boxes.reduce((best, box) => (distance(box) < distance(best) ? box : best));
  Object.assign(graph, { isSteered: true, camera: closeUp(nearest) });
  repaint();
}

function steer(factor, aboutX, aboutY, byX = 0, byY = 0) {
  const { x, y, scale } = graph.camera;
  const next = Math.min(2, Math.max(0.005, scale * factor));
  const moved = (at, about) => about - ((about - at) * next) / scale;
  Object.assign(graph, {
    isSteered: true,
    camera: { x: moved(x, aboutX) + byX, y: moved(y, aboutY) + byY, scale: next },
  });
  repaint();
}

function repaint() {
  graph.pending ??= requestAnimationFrame(() => {
    graph.pending = null;
    paint();
  });
}

function paint() {
  const [stage, canvas, { x, y, scale }] = [$("#stage"), $("#stage canvas"), graph.camera];
  const [ratio, pen, theme] = [devicePixelRatio, canvas.getContext("2d"), getComputedStyle(stage)];
  const colour = (name) => theme.getPropertyValue(`--${name}`);
  Object.assign(canvas, { width: stage.clientWidth * ratio, height: stage.clientHeight * ratio });
  pen.setTransform(scale * ratio, 0, 0, scale * ratio, x * ratio, y * ratio);
  const isInView = (one, other = one) =>
    (Math.max(one.x, other.x) + CARD.column) * scale + x > 0 &&
    (Math.max(one.y, other.y) + CARD.row) * scale + y > 0 &&
    Math.min(one.x, other.x) * scale + x < stage.clientWidth &&
    Math.min(one.y, other.y) * scale + y < stage.clientHeight;
  const [boxes, chosen] = [graph.boxes.filter((box) => isInView(box)), place().task];

  // Among very many tasks, edges that only pass by would hide everything else.
  const isChosen = ([from, to]) => from.task.id === chosen || to.task.id === chosen;
  const touches = ([from, to]) => (graph.links.length < 500 ? isInView(from, to) : isInView(from) || isInView(to));
  pen.lineWidth = Math.max(1.4, 0.5 / scale);
  pen.strokeStyle = pen.fillStyle = colour("edge");
  if (boxes.length < 1500) graph.links.filter(touches).forEach((link) => arrow(pen, ...link));
  pen.strokeStyle = pen.fillStyle = colour("running");
  graph.links.filter(isChosen).forEach((link) => arrow(pen, ...link));

  for (const [state, own] of scale < READABLE ? Map.groupBy(boxes, (box) => box.task.state) : []) {
    pen.fillStyle = colour(state);
    own.forEach((box) => pen.fillRect(box.x, box.y, CARD.width, CARD.height));
  }
  pen.font = `600 ${Math.min(HEADING * 1.2, Math.max(13, 11 / scale))}px ${theme.fontFamily}`;
  pen.fillStyle = colour("soft");
  graph.bands.forEach((band) => pen.fillText(`ralph/${band.name}`, band.x, band.y + HEADING - 12, band.width));

  $("#cards").style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  $("#afar").hidden = scale >= READABLE;
  placeCards(scale < READABLE ? [] : boxes, chosen);
}

function arrow(pen, from, to, kind) {
  const [x1, y1, x2, y2] = [from.x + CARD.width, from.y + CARD.height / 2, to.x - 6, to.y + CARD.height / 2];
  const bend = Math.min(60, Math.abs(x2 - x1) / 2 + 4);
  pen.setLineDash(kind === "part" ? [4, 4] : []);
  pen.beginPath();
  pen.moveTo(x1, y1);
  pen.bezierCurveTo(x1 + bend, y1, x2 - bend, y2, x2, y2);
  pen.stroke();
  pen.fill(new Path2D(`M${x2} ${y2 - 4}l6 4l-6 4z`));
}

// Cards that stay in view are kept, or one would lose the focus, or a click, under the person.
function placeCards(boxes, chosen) {
  const [old, kept] = [graph.elements, new Map()];
  for (const { task, x, y } of boxes) {
    const key = `${task.id} ${task.state} ${task.title}`;
    const element = old.get(key) ?? $("#cards").appendChild(card(task));
    element.style.translate = `${x}px ${y}px`;
    element.ariaCurrent = task.id === chosen;
    old.delete(key);
    kept.set(key, element);
  }
  old.forEach((element) => element.remove());
  graph.elements = kept;
}

function card({ id, title, role, state }) {
  const top = h("small", {}, h("code", {}, id), role !== "dev" && h("i", {}, role), h("b", {}, state));
  return taskLink({ class: "card", "data-state": state, title, draggable: false }, id, top, h("span", {}, title));
}

function watchStage() {
  const stage = $("#stage");
  const within = (event) => [event.clientX - stage.offsetLeft, event.clientY - stage.offsetTop];
  const zoom = (factor) => steer(factor, stage.clientWidth / 2, stage.clientHeight / 2);
  let travelled = 0;
  stage.addEventListener("pointerdown", () => (travelled = 0));
  stage.addEventListener("pointermove", ({ buttons, movementX, movementY, pointerId }) => {
    travelled += buttons === 1 ? Math.hypot(movementX, movementY) : 0;
    if (buttons !== 1 || travelled < 4) return;
    stage.setPointerCapture(pointerId);
    steer(1, 0, 0, movementX, movementY);
  });
  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) steer(Math.exp(-event.deltaY / 300), ...within(event));
    else steer(1, 0, 0, -event.deltaX, -event.deltaY);
  });
  $("#stage canvas").addEventListener("click", (event) => lookCloser(...within(event)));
  $("#in").addEventListener("click", () => zoom(1.5));
  $("#out").addEventListener("click", () => zoom(1 / 1.5));
  $("#fit").addEventListener("click", refilter);
  $("#search").addEventListener("input", refilter);
  $("#feature").addEventListener("change", refilter);
  new ResizeObserver(frame).observe(stage);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
}
