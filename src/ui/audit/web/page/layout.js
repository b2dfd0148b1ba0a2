// Arranging a directed graph in layers, for the tasks and for diagrams. Vertices are 0..size-1, an edge
// is [from, to], and nothing recurses, since a chain may be ten thousand long.

function neighbours(size, edges) {
  const lists = () => Array.from({ length: size }, () => []);
  const [before, after] = [lists(), lists()];
  for (const [from, to] of edges) {
    after[from].push(to);
    before[to].push(from);
  }
  return { before, after };
}

// Each vertex's longest distance from a source. An edge that closes a cycle is left to point back.
function ranks(size, edges) {
  const { before, after } = neighbours(size, edges);
  const [next, finished] = [new Array(size).fill(-1), []];
  for (let root = 0; root < size; root++) {
    const path = next[root] < 0 ? [root] : [];
    while (path.length) {
      const vertex = path.at(-1);
      const child = after[vertex][++next[vertex]];
      if (child === undefined) finished.push(path.pop());
      else if (next[child] < 0) path.push(child);
    }
  }
  const rank = new Array(size).fill(-1);
  for (const vertex of finished.reverse())
    rank[vertex] =
      1 +
      greatest(
        before[vertex].map((other) => rank[other]),
        -1,
      );
  // A source moves up to just before the first vertex that needs it.
  for (const vertex of finished.filter((vertex) => !before[vertex].length && after[vertex].length)) {
    rank[vertex] = after[vertex].reduce((least, other) => Math.min(least, rank[other]), Infinity) - 1;
  }
  return rank;
}

// The vertices of each rank, each moved towards its neighbours so that few edges cross.
function layers(rank, edges) {
  const { before, after } = neighbours(rank.length, edges);
  const all = Array.from({ length: greatest(rank, -1) + 1 }, () => []);
  rank.forEach((layer, vertex) => all[layer].push(vertex));
  const position = [];
  const note = (layer) => layer.forEach((vertex, at) => (position[vertex] = at - (layer.length - 1) / 2));
  all.forEach(note);
  for (const side of [before, after, before]) {
    for (const layer of side === before ? all : all.toReversed()) {
      const pull = new Map(layer.map((vertex) => [vertex, mean(side[vertex], position) ?? position[vertex]]));
      note(layer.sort((one, other) => pull.get(one) - pull.get(other)));
    }
  }
  return all;
}

function mean(vertices, position) {
  return vertices.length ? vertices.reduce((sum, vertex) => sum + position[vertex], 0) / vertices.length : undefined;
}

// The sets of vertices that edges join, each with its own edges, numbered afresh.
function components(size, edges) {
  const { before, after } = neighbours(size, edges);
  const [home, number, all] = [[], [], []];
  for (let root = 0; root < size; root++) {
    if (home[root]) continue;
    const component = { vertices: [root], edges: [] };
    home[root] = component;
    for (const vertex of component.vertices) {
      for (const other of before[vertex].concat(after[vertex])) {
        if (!home[other]) (home[other] = component).vertices.push(other);
      }
    }
    component.vertices.sort((one, other) => one - other).forEach((vertex, at) => (number[vertex] = at));
    all.push(component);
  }
  for (const [from, to] of edges) home[from].edges.push([number[from], number[to]]);
  return all;
}
