// Drawing a flowchart. Ranks run `along` its direction; each subgraph has a lane of its own `across`
// them, so that frames never overlap. A link bends through a point in every layer that it crosses.

const LINE_HEIGHT = 17;
const SPACE = { along: 22, across: 24, frame: 16, title: 16 };
const MAX_POINTS = 5000;
const ruler = document.createElement("canvas").getContext("2d");

function measured(label, padX, padY) {
  ruler.font = `13px ${getComputedStyle(document.body).fontFamily}`;
  const lines = label.split("\n").flatMap((line) => line.match(/\S(?:.{0,26}(?=\s|$)|\S*)/g) ?? []);
  const width = greatest(lines.map((line) => ruler.measureText(line).width));
  return { lines, width: width + 2 * padX, height: lines.length * LINE_HEIGHT + 2 * padY };
}

// Returns the vertices with their centres, and for each link the vertices that it passes; or null.
function placeFlowchart({ direction, nodes, links, groups }) {
  const vertices = nodes.map((node) => ({ ...node, ...measured(node.label, node.shape === "choice" ? 24 : 14, 11) }));
  const ends = links.map((link) => [nodes.indexOf(link.from), nodes.indexOf(link.to)]);
  const rank = ranks(nodes.length, ends).map((rank) => 2 * rank);
  const routes = ends.map(([from, to], at) => {
    const [steps, sign] = [Math.abs(rank[to] - rank[from]) || 2, Math.sign(rank[to] - rank[from])];
    const isLeaving = links[at].from.group !== links[at].to.group;
    const group = isLeaving ? undefined : links[at].from.group;
    const bends = Array.from({ length: steps - 1 }, (_, step) => {
      rank.push(rank[from] + (sign ? sign * (step + 1) : 1));
      return vertices.push({ group, isLeaving, ...measured(step === 0 ? links[at].label : "", 4, 1) }) - 1;
    });
    return [from, ...bends, to];
  });
  if (vertices.length > MAX_POINTS) return null;
  const steps = routes.flatMap((route) =>
    route.slice(1).map((to, at) => [route[at], to].sort((a, b) => rank[a] - rank[b])),
  );
  const [all, { before, after }] = [layers(rank, steps), neighbours(vertices.length, steps)];

  const isWide = /[LR]/.test(direction);
  const [length, breadth] = isWide ? ["width", "height"] : ["height", "width"];
  const [along, across] = [[], []];
  let reached = 0;
  for (const layer of all) {
    const thickness = greatest(layer.map((vertex) => vertices[vertex][length]));
    layer.forEach((vertex) => (along[vertex] = reached + thickness / 2));
    reached += thickness + SPACE.along;
  }

  const room = (vertex) => vertices[vertex][breadth] + SPACE.across;
  const total = (row) => row.reduce((sum, vertex) => sum + room(vertex), 0);
  const rows = [];
  let laneStart = 0;
  for (const group of [undefined, ...groups]) {
    const own = all.map((layer) => layer.filter((vertex) => vertices[vertex].group === group));
    // What leads to another lane keeps to the side where the other lanes are.
    own.forEach((row) => row.sort((one, other) => !!vertices[one].isLeaving - !!vertices[other].isLeaving));
    const span = greatest(own.map(total));
    rows.push(...own.map((row) => ({ row, start: laneStart, end: laneStart + span })));
    laneStart += span && span + 2 * SPACE.frame + SPACE.title;
  }
  // Each vertex goes as near to its neighbours as its row's order and its lane allow.
  for (const side of [null, before, after, before]) {
    for (const { row, start, end } of side === after ? rows.toReversed() : rows) {
      const wanted = row.map((vertex) => (side && (mean(side[vertex], across) ?? across[vertex])) ?? (start + end) / 2);
      spread(wanted, row.map(room), start, end).forEach((centre, at) => (across[row[at]] = centre));
    }
  }
  const flip = ["BT", "RL"].includes(direction) ? -1 : 1;
  vertices.forEach(
    (vertex, at) => ([vertex.x, vertex.y] = isWide ? [flip * along[at], across[at]] : [across[at], flip * along[at]]),
  );
  return { vertices, routes: routes.map((route) => route.map((vertex) => vertices[vertex])), isWide };
}

// Centres for things of these sizes, in order and without overlap: halfway between pushing all of them
// forward and pushing all of them back.
function spread(wanted, sizes, start, end) {
  const pushed = (wanted, sizes, start, end) => {
    let [edge, left] = [start, sizes.reduce((sum, size) => sum + size, 0)];
    return sizes.map((size, at) => {
      edge = Math.min(Math.max(edge, wanted[at] - size / 2), end - left) + size;
      left -= size;
      return edge - size / 2;
    });
  };
  const back = pushed(wanted.map((centre) => -centre).reverse(), sizes.toReversed(), -end, -start).reverse();
  return pushed(wanted, sizes, start, end).map((centre, at) => (centre - back[at]) / 2);
}

function around(boxes, margin, extraTop = 0) {
  const reach = (edge) => greatest(boxes.map(edge), -Infinity) + margin;
  const [left, right] = [-reach((box) => box.width / 2 - box.x), reach((box) => box.x + box.width / 2)];
  const [top, bottom] = [-reach((box) => box.height / 2 - box.y) - extraTop, reach((box) => box.y + box.height / 2)];
  return { x: (left + right) / 2, y: (top + bottom) / 2, width: right - left, height: bottom - top, left, top };
}

function outline({ x, y, width, height, shape }, kind) {
  const [left, top] = [x - width / 2, y - height / 2];
  if (shape === "choice") {
    return svg("path", {
      class: kind,
      d: `M${left} ${y}l14 ${-height / 2}h${width - 28}l14 ${height / 2}l-14 ${height / 2}h${28 - width}z`,
    });
  }
  const [rx, ry] = { pill: [height / 2], round: [10], store: [width / 2, 7] }[shape] ?? [4];
  return svg("rect", { class: kind, x: left, y: top, width, height, rx, ry });
}

function words({ x, y, lines }) {
  return lines.map((line, at) => svg("text", { x, y: y + (at - (lines.length - 1) / 2) * LINE_HEIGHT }, line));
}

// A curve from the side of the first box, through the bends, to the side of the last.
function curve(route, isWide) {
  const [axis, other, length, breadth] = isWide ? ["x", "y", "width", "height"] : ["y", "x", "height", "width"];
  const exit = (box, towards, shift = 0) => {
    const lean = Math.max(-box[breadth] / 4, Math.min(box[breadth] / 4, (towards[other] - box[other]) / 4));
    return {
      [axis]: box[axis] + (Math.sign(towards[axis] - box[axis]) * box[length]) / 2,
      [other]: box[other] + lean + shift,
    };
  };
  const loop = route[0] === route.at(-1) ? 12 : 0;
  const points = [exit(route[0], route[1], -loop), ...route.slice(1, -1), exit(route.at(-1), route.at(-2), loop)];
  // It meets a box squarely, and passes a bend in the direction from the point before to the one after.
  const handle = (step, towards) => {
    const [point, before, after] = [points[step], points[step - 1], points[step + 1]];
    const reach = (points[towards][axis] - point[axis]) / 2.2;
    if (!before || !after) return { ...point, [axis]: point[axis] + reach };
    const [rise, run] = [after[other] - before[other], after[axis] - before[axis]];
    if (Math.abs(run) < SPACE.along) return { ...point, [other]: point[other] + ((towards - step) * rise) / 3 };
    const slope = Math.min(
      Math.abs(point[other] - before[other]),
      Math.abs(after[other] - point[other]),
      Math.abs(rise) / 2,
    );
    return { [axis]: point[axis] + reach, [other]: point[other] + (reach * 2 * Math.sign(rise) * slope) / run };
  };
  const at = (point) => `${point.x} ${point.y}`;
  const segments = points
    .slice(1)
    .map((to, step) => `C${at(handle(step, step + 1))} ${at(handle(step + 1, step))} ${at(to)}`);
  return `M${at(points[0])}${segments.join("")}`;
}

function diagram(source) {
  const chart = readFlowchart(source);
  const placed = chart && placeFlowchart(chart);
  if (!placed)
    return h(
      "figure",
      {},
      h("pre", {}, source),
      h("figcaption", {}, "Mermaid source. Only plain flowcharts are drawn."),
    );
  const { vertices, routes, isWide } = placed;
  const [nodes, labels] = [vertices.filter((it) => it.shape), vertices.filter((it) => !it.shape && it.lines.length)];
  const members = [...Map.groupBy(nodes, (node) => node.group)].filter(([group]) => group);
  const frames = new Map(members.map(([group, own]) => [group, around(own, SPACE.frame / 2 + 2, SPACE.title)]));
  const lines = chart.links.map((link, at) => {
    const [from, to] = [frames.get(link.fromGroup), frames.get(link.toGroup)];
    const isOutside = (bend) =>
      [from, to].every(
        (box) => !box || Math.abs(bend.x - box.x) > box.width / 2 || Math.abs(bend.y - box.y) > box.height / 2,
      );
    const route = [from ?? routes[at][0], ...routes[at].slice(1, -1).filter(isOutside), to ?? routes[at].at(-1)];
    const tip = (has) => (has ? "url(#tip)" : null);
    return svg("path", {
      class: `link ${link.kind}`,
      d: curve(route, isWide),
      "marker-start": tip(link.hasTail),
      "marker-end": tip(link.hasHead),
    });
  });
  const { left, top, width, height } = around([...vertices, ...frames.values()], 12);
  const marker = {
    id: "tip",
    refX: 7,
    refY: 4,
    markerWidth: 8,
    markerHeight: 8,
    markerUnits: "userSpaceOnUse",
    orient: "auto-start-reverse",
  };
  const picture = svg(
    "svg",
    { class: "diagram", role: "img", "aria-label": "Flowchart", viewBox: `${left} ${top} ${width} ${height}`, width },
    svg("marker", marker, svg("path", { d: "M0 0l8 4l-8 4z" })),
    [...frames].map(([{ title }, box]) => [
      outline(box, "frame"),
      svg("text", { class: "title", x: box.left + 8, y: box.top + 13 }, title),
    ]),
    lines,
    labels.map((label) => [outline(label, "label"), words(label)]),
    nodes.map((node) => svg("g", {}, outline(node, "node"), words(node))),
  );
  picture.style.minWidth = `${width * 0.6}px`;
  return h("figure", {}, picture, h("details", {}, h("summary", {}, "Source"), h("pre", {}, source)));
}
