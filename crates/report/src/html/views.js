// The main views: source files, the tree of traced functions, weak spots and differences.
/* exported sourceView, treeView, weakView, diffView */

const KEYWORDS =
  "assert|assume|bool|break|case|char|const|continue|do|double|else|end|enum|float|for|goto|if|input|int|integer|" +
  "invariant|location|long|preserve|return|short|sizeof|static|struct|switch|transition|typedef|unsigned|variable|" +
  "void|volatile|while";
const SYNTAX = new RegExp(`(//.*|/\\*.*?(?:\\*/|$)|^\\s*#(?: .*|$)|^\\s*\\*(?: .*|/))|("(?:\\\\.|[^"])*"|\\b\\d[\\w.]*)|(^\\s*#\\w+|\\b(?:${KEYWORDS})\\b)`, "g");
/** The most lines that are laid out together. */
const STRETCH = 200;

/** Builds more of a file when its reader gets near the end. */
const nearing = new IntersectionObserver(
  (entries) => entries.forEach(({ isIntersecting, target }) => isIntersecting && target.querySelector("button")?.click()),
  { rootMargin: "800px" },
);

/** @type {<T, K>(items: T[], key: (item: T) => K) => Map<K, T[]>} */
function grouped(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

/** @type {(text: string) => HTMLElement} */
function highlighted(text) {
  const code = make("code");
  let end = 0;
  for (const { 0: token, 1: comment, 2: literal, index } of text.length < 500 ? text.matchAll(SYNTAX) : []) {
    code.append(text.slice(end, index), make(comment ? "i" : literal ? "span" : "b", token));
    end = index + token.length;
  }
  code.append(text.slice(end));
  return code;
}

/** A file, with the cards beside their lines. @type {(file: string, text: string, filter: Filter) => HTMLElement} */
function sourceView(file, text, filter) {
  const here = report.points.filter((point) => point.file === file && matching(point, filter));
  const checks = (report.checks ?? []).filter((check) => check.file === file);
  const [pointsAt, checksAt] = [grouped(here, ({ line }) => line), grouped(checks, ({ line }) => line)];
  // A path has no file names, so it is marked in the file of its check.
  const runs = [...checks, ...(data.sources.length === 1 && report.precondition ? [report.precondition] : [])];
  const run = runs.find(({ counterexample }) => counterexample)?.counterexample;
  const path = new Set(run?.path);

  const lines = text.trimEnd().split("\n").map((code, n) => ({ code, line: n + 1 }));
  /** @type {(typeof lines)[]} */
  const stretches = [];
  for (const own of lines) {
    const last = stretches.at(-1);
    if (!last || last.length >= STRETCH || pointsAt.has(own.line) || checksAt.has(own.line)) stretches.push([own]);
    else last.push(own);
  }
  const lineRow = (/** @type {typeof lines[0]} */ { code, line }) => {
    const results = (checksAt.get(line) ?? []).map(({ result }) => result);
    const worst = line === run?.line ? "broken" : ["broken", "unknown", "proved"].find((own) => results.includes(own));
    const [tone, sign] = worst ? MARKS[worst] : pointsAt.has(line) ? ["info", "•"] : ["bare", ""];
    const isOnPath = path.has(line) && worst !== "broken";
    const title = [isOnPath && "on the failing path", worst].filter(Boolean).join(", ");
    const mark = Object.assign(make("span.mark", isOnPath && "▸", (worst || !isOnPath) && sign), { title });
    return make(`div.line.${isOnPath ? "path" : tone}`, make("span.number", `${line}`), mark, highlighted(code));
  };
  const stretchRow = (/** @type {typeof lines} */ own) => {
    const cards = [
      ...(pointsAt.get(own[0].line) ?? []).map((point) => pointCard(point, matching(point, filter) ?? [])),
      ...(checksAt.get(own[0].line) ?? []).map((check) => checkCard(check)),
    ];
    return make("div.stretch", make("div.lines", ...own.map(lineRow)), make("div.cards", ...cards));
  };
  const key = path.size && make("small", "▸ the failing path");
  // In a long file, the checks that need attention would be hard to find.
  const open = checks.filter(({ result }) => result !== "proved" && lines.length > PAGE);
  const body = paged(make("div"), stretches, stretchRow, (more) => nearing.observe(more));
  return make("div.level", open.length && checkList(open), make("section.panel.source", make("header", make("h2", file), key), body));
}

/** The class, the function and the place of a point, as far as its name has them. @type {(point: Point) => string[]} */
function lineage({ name }) {
  const [owner, place] = name.split(":::");
  if (place === undefined) return [name];
  if (["OBJECT", "CLASS"].includes(place)) return [owner, place];
  const [, group, member] = owner.match(/^([^(]*[^(.:])(?:\.|::)([^.(]+(?:\(.*)?)$/) ?? [];
  return group ? [group, member, place] : [owner.replace(/^\.+/, ""), place];
}

/** @type {(shown: Point[], filter: Filter) => HTMLElement} */
function treeView(shown, filter) {
  const leaves = shown.flatMap((point) => {
    const facts = matching(point, filter);
    return facts ? [{ point, facts, path: lineage(point) }] : [];
  });
  const size = (/** @type {typeof leaves} */ own) => own.reduce((sum, { facts }) => sum + facts.length, 0);
  /** @type {(own: typeof leaves, depth: number) => HTMLElement} */
  const level = (own, depth) => {
    const groups = [...grouped(own, (leaf) => (leaf.path.length > depth + 1 ? leaf.path[depth] : leaf)).values()];
    const isShort = size(own) + own.length <= 2 * PAGE || groups.length <= (depth ? 1 : 4);
    return paged(make("div.level"), groups, (group) => {
      const [{ point, facts, path }] = group;
      if (path.length === depth + 1) return pointCard(point, facts, path[depth]);
      const entries = group.filter(({ path }) => path.at(-1) === "ENTER");
      const calls = entries.reduce((sum, { point }) => sum + point.samples, 0);
      const counts = [entries.length && (calls ? counted(calls, "call") : "never called"), counted(size(group), "fact")];
      const summary = make("summary", make("code", path[depth]), make("small", counts.filter(Boolean).join(" · ")));
      const branch = Object.assign(make("details", summary), { open: isShort });
      const fill = () => branch.open && branch.childElementCount === 1 && branch.append(level(group, depth + 1));
      branch.addEventListener("toggle", fill);
      fill();
      return branch;
    });
  };
  return leaves.length ? level(leaves, 0) : make("p.empty", "Nothing matches.");
}

function weakView() {
  const count = data.weak.reduce((sum, [, lines]) => sum + lines.length, 0);
  const lists = data.weak.flatMap(([title, lines]) => [make("h3", title), paged(make("div"), lines, (line) => make("p", make("code", line)))]);
  const summary = make("summary", make("h2", "Weak spots of these runs"), make("small", `${count}`));
  return Object.assign(make("details.panel.weak", summary, ...lists), { open: count <= 6 });
}

/** @type {(changes: Change[], filter: Filter) => HTMLElement} */
function diffView(changes, { words, status }) {
  const shown = changes.filter((own) => {
    const text = [own.point, ...own.old, ...own.new].join(" ").toLowerCase();
    return (!status || status === own.change) && words.every((word) => text.includes(word));
  });
  const row = (/** @type {Change} */ own) => {
    const sides = [own.old, own.new].filter((side) => side.length).map((side) => side.join(" and "));
    return make("div.fact", badge(own.change), make("code", sides.join("  →  ")), own.excuse && make("p", `Excused: ${own.excuse}`));
  };
  const card = (/** @type {[string, Change[]]} */ [name, own]) => make("section.card", make("header", make("h3", name)), paged(make("div"), own, row));
  if (!shown.length) return make("p.empty", changes.length ? "Nothing matches." : "Nothing has changed.");
  return paged(make("div.level.changes"), [...grouped(shown, ({ point }) => point)], card);
}
