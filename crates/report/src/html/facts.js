// The report's data, and the cards that show its points and checks.
/* exported svgNode, pointCard, checkList, preconditionCard, matching */

/** @typedef {{file?: string, line?: number}} Placed */
/** @typedef {Placed & {message: string}} Note */
/** @typedef {{text: string}} Condition */
/** @typedef {{inputs: {name: string, value: string}[], line: number, path: number[]}} Run */
/**
 * @typedef {{text: string, status: string, depth?: number, support?: number, checked?: number, violations?: number,
 *   witness?: Placed & {sample: number, values: Record<string, string>}, excuse?: string, remark?: string}} Fact
 * @typedef {Placed & {name: string, source?: string, samples: number, invariants: Fact[], sufficient?: Condition,
 *   parents?: {name: string}[], notes?: string[]}} Point
 * @typedef {Placed & {kind: string, text: string, result: string, facts?: string[], reason?: string,
 *   counterexample?: Run}} Check
 * @typedef {Placed & {name: string, from: string, to: string}} Transition
 * @typedef {Condition & {function: string, weakest: boolean, terminates: boolean, undecided?: Condition,
 *   counterexample?: Run}} Precondition
 * @typedef {{point: string, change: string, old: string[], new: string[], excuse?: string}} Change
 * @typedef {{reason?: string, version: string, seed: number, solver: string, options: Record<string, string>,
 *   assumptions: string[], notes?: Note[], warnings?: Note[], points: Point[], transitions?: Transition[],
 *   verdict?: string, checks?: Check[], checked?: {facts: number, failed: number}, precondition?: Precondition,
 *   preconditions?: Precondition[]}} Result
 * @typedef {{words: string[], status: string}} Filter
 */

/** @type {{title: string, report: Result, sources: string[][], extra: Point[], figures: Figure[], weak: [string, string[]][], diff?: {changes: Change[]}}} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const { report } = data;
const points = [...report.points, ...data.extra];
const figures = new Map(points.map((point, n) => [point, data.figures[n]]));

/** How many items of a long list are built at a time. */
const PAGE = 60;

/** Each word's tone, and the sign that tells it apart without colour. @type {Record<string, string[]>} */
const MARKS = {
  proved: ["good", "✓"], safe: ["good", "✓"], held: ["good", "✓"], weakest: ["good", "✓"],
  gained: ["good", "+"], strengthened: ["good", "↑"], sufficient: ["open", "⇒"],
  bounded: ["info", "≤"], likely: ["plain", "~"], unknown: ["open", "?"], unchecked: ["open", "?"], excused: ["open", "!"],
  broken: ["bad", "✗"], unsafe: ["bad", "✗"], lost: ["bad", "−"], weakened: ["bad", "↓"],
};

/** @typedef {Node | string | false | 0 | undefined} Child */

/** @type {(shape: Shape) => SVGElement} */
function svgNode({ tag, attributes, children }) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, `${value}`);
  node.append(...children.map((child) => (typeof child === "string" ? child : svgNode(child))));
  return node;
}

/** An element such as "li.fact". Strings become text. @type {(kind: string, ...children: Child[]) => HTMLElement} */
function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flatMap((child) => child || []));
  return node;
}

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const placeOf = (/** @type {Placed} */ { file, line }) => (file ? `${file}:${line}` : "");

/** @type {(word: string, text?: string) => HTMLElement} */
function badge(word, text = word) {
  const [tone, sign] = MARKS[word];
  return make(`span.badge.${tone}`, Object.assign(make("b", sign), { ariaHidden: "true" }), text);
}

/** @type {(text: string, action: () => void) => HTMLElement} */
const button = (text, action) => Object.assign(make("button", text), { onclick: action });

/**
 * Fills `parent` a page at a time. `watch` is shown each offer of more.
 * @type {<T>(parent: HTMLElement, items: T[], build: (item: T) => HTMLElement, watch?: (more: Element) => void) => HTMLElement}
 */
function paged(parent, items, build, watch) {
  parent.append(...items.slice(0, PAGE).map(build));
  if (items.length <= PAGE) return parent;
  const more = make("div.more", button(`Show more (${(items.length - PAGE).toLocaleString("en")} left)`, () => {
    paged(parent, items.slice(PAGE), build, watch);
    const next = /** @type {HTMLElement} */ (more.nextElementSibling);
    if (more.contains(document.activeElement)) Object.assign(next, { tabIndex: -1 }).focus();
    more.remove();
  }));
  parent.append(more);
  watch?.(more);
  return parent;
}

/** @type {(fact: Fact) => string} */
function standing({ status, checked, violations, excuse }) {
  if (violations) return excuse ? "excused" : "broken";
  return report.checked ? (checked ? "held" : "unchecked") : status;
}

/** The facts of `point` that pass, or nothing if the point is hidden. @type {(point: Point, filter: Filter) => Fact[] | undefined} */
function matching(point, { words, status }) {
  const left = words.filter((word) => !point.name.toLowerCase().includes(word));
  const facts = point.invariants.filter(
    (fact) => (!status || standing(fact) === status) && left.every((word) => fact.text.toLowerCase().includes(word)),
  );
  return facts.length || (!status && !left.length) ? facts : undefined;
}

/** @type {(fact: Fact, point: Point) => HTMLElement} */
function factRow(fact, { samples }) {
  const { depth, support, checked, violations, witness } = fact;
  const count = checked ?? support ?? samples;
  const measure = violations
    ? `broken by ${violations} of ${counted(checked ?? 0, "sample")}`
    : depth ? `to depth ${depth}` : count !== samples && counted(count, "sample");
  const values = Object.entries(witness?.values ?? {}).map((pair) => pair.join(" = "));
  const remarks = [witness && `First at ${placeOf(witness) || `sample ${witness.sample}`}: ${values.join(", ")}`, violations && fact.excuse, fact.remark];
  const row = make("div.fact", badge(standing(fact)), make("code", fact.text), measure && make("small", measure));
  row.append(...remarks.flatMap((remark) => (remark ? [make("p", remark)] : [])));
  return row;
}

/** @type {(point: Point, text: string) => Child} */
function plotButton(point, text) {
  if ((figures.get(point)?.axes.length ?? 0) < 2) return false;
  const node = button("Plot", () => choosePoint(point, node));
  return Object.assign(node, { ariaLabel: `Plot ${text}`, ariaPressed: `${point === chosen}` });
}

/** @type {(point: Point, facts: Fact[], title?: string) => HTMLElement} */
function pointCard(point, facts, title = point.name) {
  const samples = point.samples && make("small", counted(point.samples, "sample"));
  const inherited = point.parents?.length && `The facts of ${point.parents.map(({ name }) => name).join(" and ")} hold here too.`;
  const notes = [!facts.length && !point.sufficient && !inherited && "No facts.", inherited, ...(point.notes ?? [])];
  return make(
    "section.card",
    make("header", make("h3", title), samples, plotButton(point, point.name)),
    paged(make("div"), facts, (fact) => factRow(fact, point)),
    point.sufficient && make("div.fact", badge("sufficient"), make("code", point.sufficient.text)),
    ...notes.map((note) => note && make("p", note)),
  );
}

/** @type {(run: Run, verb?: string) => HTMLElement} */
function runRow({ inputs, path }, verb = "Fails") {
  const values = [...grouped(inputs, ({ name }) => name)].map(([name, own]) => {
    return `${name} = ${own.slice(0, PAGE).map(({ value }) => value).join(", ")}${own.length > PAGE ? ", …" : ""}`;
  });
  const route = make("details", make("summary", "Its last lines"), path.join(" → "));
  return make("div.run", verb, inputs.length ? " with " : " without any input", make("code", values.join(";  ")), path.length && route);
}

/** @type {(check: Check, place?: string) => HTMLElement} */
function checkCard({ kind, text, result, facts, reason, counterexample }, place = "") {
  return make(
    `section.card.check.${MARKS[result][0]}`,
    make("div.fact", badge(result), make("code", text), make("small", `${place} ${kind}`)),
    facts?.length && make("p", "From ", make("code", facts.join(",  "))),
    reason && make("p", reason),
    counterexample && runRow(counterexample),
  );
}

const checkList = (/** @type {Check[]} */ checks) => paged(make("div.level"), checks, (own) => checkCard(own, placeOf(own)));

/** @type {(own: Precondition, index: number) => HTMLElement} */
function preconditionCard(own, index) {
  const title = `Safe inputs of ${own.function}`;
  return make(
    "section.card",
    make("header", make("h3", title), plotButton(data.extra[index], title)),
    make("div.fact", badge(own.weakest ? "weakest" : "sufficient"), make("code", own.text)),
    own.undecided && make("p", "Undecided: ", make("code", own.undecided.text)),
    make("p", own.terminates ? "Every run from these inputs ends." : "Runs from these inputs are not proved to end."),
    own.counterexample && runRow(own.counterexample, "Outside them, it can fail"),
  );
}
