// Reading Mermaid's flowcharts. Whatever is not understood makes the whole diagram unread, and its source
// is shown instead: a picture with a part missing would mislead.

const MAX_SOURCE = 20_000;
const MAX_PARTS = 400;

// Longer openings come first.
const SHAPES = [
  ["(((", ")))", "pill"],
  ["([", "])", "pill"],
  ["((", "))", "pill"],
  ["[[", "]]", "box"],
  ["[(", ")]", "store"],
  ["{{", "}}", "choice"],
  ["[", "]", "box"],
  ["(", ")", "round"],
  ["{", "}", "choice"],
  [">", "]", "box"],
];

const NAME = /^\s*([\p{L}\p{N}_]+(?:[-./][\p{L}\p{N}_]+)*)/u;
const BARE_LINK = /^\s*(<?)(-{2,}(?:>|[ox]\s)|-{3,}|={2,}>|={3,}|-\.+->?|~{3,})\s*(?:\|("[^"]*"|[^|]*)\|)?/;
const WORDED_LINK = /^\s*(<?)(?:--|==|-\.)\s*("[^"]*"|[^\n]{1,200}?)\s*(-{2,}>|-{3,}|={2,}>|={3,}|\.+->?)/;
const DECORATION = /^(classDef|class|style|linkStyle|click|direction|accTitle|accDescr)[ \t:](?![ \t]*[-=&])[^\n]*/;
const ENTITIES = { quot: '"', amp: "&", lt: "<", gt: ">" };

function labelOf(text) {
  const bare = text
    .trim()
    .replace(/^"`?([^]*?)`?"$/, "$1")
    .replace(/^[/\\]([^]*)[/\\]$/, "$1");
  return bare.replace(/<br\s*\/?>|\\n/gi, "\n").replace(/[#&](quot|amp|lt|gt);/g, (_, name) => ENTITIES[name]);
}

// Returns { direction, nodes, links, groups }, or null.
function readFlowchart(source) {
  if (source.length > MAX_SOURCE) return null;
  // With single spaces only, no pattern below has many ways to match.
  const tidy = source.trim().replace(/\s+/g, (space) => (space.includes("\n") ? "\n" : " "));
  let rest = tidy.replace(/^---\n[^]*?\n---\n/, "").replace(/^%%.*\n?/gm, "");
  const take = (pattern) => {
    const found = pattern.exec(rest);
    if (found) rest = rest.slice(found[0].length);
    return found;
  };
  const header = take(/^\s*(?:flowchart|graph)\b[ \t]*(TB|TD|BT|LR|RL)?/);
  const [nodes, links, groups, open] = [new Map(), [], [], []];

  function node() {
    const id = take(NAME)?.[1];
    if (!id) return null;
    if (!nodes.has(id)) nodes.set(id, { id, label: id, shape: "box" });
    const found = nodes.get(id);
    found.group ??= open.at(-1);
    const [opening, closing, shape] = SHAPES.find(([opening]) => rest.startsWith(opening)) ?? [];
    if (shape) {
      const quoted = /^\s*"[^"]*"/.exec(rest.slice(opening.length))?.[0] ?? "";
      const end = rest.indexOf(closing, opening.length + quoted.length);
      if (end < 0) return null;
      Object.assign(found, { shape, label: labelOf(rest.slice(opening.length, end)) });
      rest = rest.slice(end + closing.length);
    }
    take(/^:::\w+(?:-\w+)*/);
    return found;
  }

  function several() {
    const found = [node()];
    while (take(/^\s*&/)) found.push(node());
    return found.every(Boolean) ? found : null;
  }

  function link() {
    const bare = take(BARE_LINK);
    const worded = bare ? null : take(WORDED_LINK);
    if (!bare && !worded) return null;
    const [back, line, label = ""] = bare ? bare.slice(1) : [worded[1], worded[3], worded[2]];
    const kind = { ".": "dotted", "=": "thick", "~": "unseen" }[/[.=~]/.exec(line)?.[0]] ?? "plain";
    return { kind, label: labelOf(label), hasTail: back !== "", hasHead: /[>ox]/.test(line) };
  }

  function statement() {
    const heading = take(/^subgraph\b[ \t]*([^\n;]*)/)?.[1].trim();
    if (heading !== undefined) {
      const [, id = heading, title = heading] = /^(\S+?)\s*\[(.*)\]$/.exec(heading) ?? [];
      groups.push({ id, title: [open.at(-1)?.title, labelOf(title)].filter(Boolean).join(" / ") });
      return open.push(groups.at(-1));
    }
    if (take(/^end(?=[\s;]|$)/)) return open.pop();
    if (take(DECORATION)) return true;
    let [sources, next] = [several(), null];
    while (sources && (next = link())) {
      const targets = several();
      if (!targets || links.length + sources.length * targets.length > MAX_PARTS) return false;
      sources.forEach((from) => targets.forEach((to) => links.push({ ...next, from, to })));
      sources = targets;
    }
    return sources && take(/^[ \t\r]*(?:[\n;]|$)/);
  }

  if (!header) return null;
  while (take(/^[\s;]*/) && rest) if (!statement() || nodes.size > MAX_PARTS) return null;
  // A link may name a subgraph. It is laid out as if to the first member, and drawn to the frame.
  for (const group of groups.filter((group) => nodes.has(group.id))) {
    const named = nodes.get(group.id);
    nodes.delete(group.id);
    const member = [...nodes.values()].find((node) => node.group === group);
    if (!member) return null;
    for (const link of links) {
      if (link.from === named) Object.assign(link, { from: member, fromGroup: group });
      if (link.to === named) Object.assign(link, { to: member, toGroup: group });
    }
  }
  return nodes.size ? { direction: header[1] ?? "TB", nodes: [...nodes.values()], links, groups } : null;
}
