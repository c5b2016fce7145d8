// The page: its heading, the filter and the plot's controls.
/* exported choosePoint */

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const search = /** @type {HTMLInputElement} */ (byId("search"));
const [evidence, pointMenu, ...axisMenus] = ["evidence", "point", "x", "y"].map((id) => /** @type {HTMLSelectElement} */ (byId(id)));

const figureOf = (/** @type {Point} */ point) => /** @type {Figure} */ (figures.get(point));
const drawable = points.filter((point) => figureOf(point).axes.length >= 2);

/** The two axes that the facts tie together most. A sufficient condition counts thrice. @type {(figure: Figure) => number[]} */
function bestAxes({ axes, invariant, sufficient }) {
  const rowsOf = (/** @type {Clause[]} */ clauses) => clauses.flatMap((clause) => clause.flat());
  const scores = new Map([["0,1", 0]]);
  for (const [sign, terms] of [invariant, ...Array(3).fill(sufficient ?? [])].flatMap(rowsOf)) {
    const variables = [...new Set(terms.flatMap(([monomial]) => monomial))].sort((a, b) => a - b);
    if (variables.length !== 2 || variables[1] >= axes.length) continue;
    const isCurve = terms.some(([monomial]) => monomial.length > 1);
    scores.set(`${variables}`, (scores.get(`${variables}`) ?? 0) + (isCurve ? 4 : sign === ZERO ? 1 : 2));
  }
  return factors([...scores].sort((a, b) => b[1] - a[1])[0][0]);
}

/** The point in the plot: at first a loop, or else the one with the most facts. */
let chosen = drawable.reduce((best, point) => {
  const rank = (/** @type {Point} */ own) => Number(/loop/i.test(own.name)) * 1e6 + own.invariants.length;
  return rank(point) > rank(best) ? point : best;
}, drawable[0]);

/** Plots `point`. `origin` is the button that asked for it. @type {(point: Point, origin?: HTMLElement) => void} */
function choosePoint(point, origin) {
  const figure = figureOf(point);
  const names = figure.axes.map(({ name }) => name);
  const kept = axisMenus.map((menu) => names.indexOf(menu.selectedOptions[0]?.text));
  const axes = kept.includes(-1) ? bestAxes(figure) : kept;
  chosen = point;
  pointMenu.selectedIndex = drawable.indexOf(point);
  axisMenus.forEach((menu, axis) => menu.replaceChildren(...names.map((name, n) => new Option(name, name, false, n === axes[axis]))));
  for (const own of document.querySelectorAll("[aria-pressed=true]")) own.ariaPressed = "false";
  redraw(0);
  if (!origin) return;
  origin.ariaPressed = "true";
  axisMenus[0].focus({ preventScroll: true });
  byId("plotter").scrollIntoView({ block: "nearest" });
  byId("plotter").onkeydown = ({ key }) => void (key === "Escape" && origin.focus());
}

/** Draws the plot. If both axes are the same, the one that has not `changed` gives way. @param {number} changed */
function redraw(changed) {
  const other = axisMenus[1 - changed];
  if (other.selectedIndex === axisMenus[changed].selectedIndex) other.selectedIndex = Number(!other.selectedIndex);
  const { parts, height, title, bounds } = drawPlot(figureOf(chosen), axisMenus.map((menu) => menu.selectedIndex));
  const attributes = { class: "plot", viewBox: `0 -12 ${WIDTH} ${height}`, role: "img", "aria-label": [title, ...bounds].join(". ") };
  byId("plot").replaceChildren(svgNode(shape("svg", attributes, HATCH, ...parts)));
}

function showFacts() {
  const filter = { words: search.value.toLowerCase().split(/\s+/).filter(Boolean), status: evidence.value };
  const files = new Set(data.sources.map(([file]) => file));
  const isAdrift = (/** @type {Placed} */ { file }) => !files.has(file ?? "");
  const adrift = report.points.filter(isAdrift);
  const preconditions = report.precondition ? [report.precondition] : (report.preconditions ?? []);
  const views = make(
    "div.level",
    ...preconditions.map(preconditionCard),
    ...[...grouped(report.transitions ?? [], ({ file }) => file).values()].map(modelView),
    ...data.sources.map(([file, text]) => sourceView(file, text, filter)),
    report.checks?.some(isAdrift) && checkList(report.checks.filter(isAdrift)),
    data.weak.length && !report.checked && !search.value && weakView(),
    adrift.length && treeView(adrift, filter),
    data.diff && diffView(data.diff.changes, filter),
  );
  byId("facts").replaceChildren(views);
  const count = report.points.reduce((sum, point) => sum + (matching(point, filter)?.length ?? 0), 0);
  byId("found").textContent = !data.diff && (filter.words.length || filter.status) ? counted(count, "fact") : "";
}

function showHeading() {
  const words = data.diff?.changes.map(({ change }) => change) ?? report.points.flatMap((own) => own.invariants.map(standing));
  const tally = [...grouped(words, (word) => word)];
  document.title = `${data.title} · invaria`;
  byId("title").textContent = data.title;
  if (report.verdict) byId("title").append(badge(report.verdict));
  byId("tally").append(...tally.map(([word, own]) => badge(word, `${own.length.toLocaleString("en")} ${word}`)));
  evidence.append(...tally.map(([word]) => new Option(word)));
  const notes = [...(report.warnings ?? []), ...(report.notes ?? [])].map((note) => [placeOf(note), note.message].filter(Boolean).join(": "));
  paged(byId("notes"), [...(report.reason ? [`Incomplete: ${report.reason}.`] : []), ...notes], (note) => make("p", note));
  const options = Object.entries(report.options).map(([name, value]) => ` --${name} ${value}`).join("");
  const assumed = report.assumptions.length && make("p", `Proofs assume: ${report.assumptions.join("; ")}.`);
  const made = report.version && make("p", `invaria ${report.version}${options} · seed ${report.seed} · solver ${report.solver}`);
  byId("provenance").append(make("div", assumed, made));
}

showHeading();
pointMenu.append(...drawable.map(({ name }) => new Option(name)));
if (chosen) choosePoint(chosen);
else byId("plotter").remove();
showFacts();

search.oninput = evidence.onchange = showFacts;
pointMenu.onchange = () => choosePoint(drawable[pointMenu.selectedIndex]);
axisMenus.forEach((menu, axis) => (menu.onchange = () => redraw(axis)));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
