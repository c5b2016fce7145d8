// A transition system: its locations on a ring, and its transitions.
/* exported modelView */

/** With more locations than this, the table has to do. */
const MAX_LOCATIONS = 8;

/** @type {(transitions: Transition[]) => HTMLElement} */
function modelView(transitions) {
  const locations = report.points.filter(({ file }) => file === transitions[0].file).map(({ name }) => name);
  const row = (/** @type {Transition} */ { name, from, to, line }) =>
    make("p", make("code", name), make("span", `${from} → ${to}`), make("small", `line ${line}`));
  const title = `${counted(locations.length, "location")} and ${counted(transitions.length, "transition")}`;
  const diagram = locations.length <= MAX_LOCATIONS && svgNode(drawModel(locations, transitions));
  return make("section.panel", make("header", make("h2", title)), make("div.model", diagram, paged(make("div"), transitions, row)));
}

/** @type {(locations: string[], transitions: Transition[]) => Shape} */
function drawModel(locations, transitions) {
  const height = locations.length > 2 ? 380 : 170;
  const centre = (/** @type {string} */ name) => {
    const angle = Math.PI * (1 + (2 * locations.indexOf(name)) / locations.length);
    return [240 + (locations.length > 1 ? 160 * Math.cos(angle) : 0), height / 2 + 15 + 100 * Math.sin(angle)];
  };
  /** Where the way from a centre to `goal` leaves its ellipse. @type {(centre: Place, goal: Place) => Place} */
  const rim = ([x, y], goal) => {
    const share = 1 / Math.hypot((goal[0] - x) / 50, (goal[1] - y) / 21);
    return [x + (goal[0] - x) * share, y + (goal[1] - y) * share];
  };
  const arrows = [...grouped(transitions, ({ from, to }) => `${from} ${to}`).values()].map((own) => {
    const [a, b] = [centre(own[0].from), centre(own[0].to)];
    const [dx, dy] = [b[0] - a[0], b[1] - a[1]];
    const aside = (/** @type {number} */ by) => [(a[0] + b[0]) / 2 + (by * dy) / Math.hypot(dx, dy), (a[1] + b[1]) / 2 - (by * dx) / Math.hypot(dx, dy)];
    const out = a[1] > height / 2 + 16 ? 1 : -1;
    const isLoop = own[0].from === own[0].to;
    const d = isLoop
      ? `M${a[0] - 14} ${a[1] + 19 * out}c-22 ${46 * out} 50 ${46 * out} 28 ${2 * out}`
      : `M${rim(a, aside(36))}Q${aside(36)} ${rim(b, aside(36))}`;
    const [x, y] = isLoop ? [a[0], a[1] + 65 * out] : aside(32);
    const label = own.length > 2 ? counted(own.length, "transition") : own.map(({ name }) => name).join(", ");
    return shape("g", {}, shape("path", { d, "marker-end": "url(#tip)" }), shape("text", { x, y }, label));
  });
  const nodes = locations.map((name) => {
    const [x, y] = centre(name);
    const text = shape("text", { x, y, class: "location" }, name.length > 12 ? `${name.slice(0, 11)}…` : name);
    return shape("g", {}, shape("title", {}, name), shape("ellipse", { cx: x, cy: y, rx: 48, ry: 19 }), text);
  });
  const size = { viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 7, markerHeight: 7, orient: "auto" };
  const tip = shape("marker", { id: "tip", ...size }, shape("polygon", { points: "0,0 8,4 0,8" }));
  return shape("svg", { viewBox: `0 0 480 ${height}`, role: "img", "aria-label": "The locations and transitions" }, tip, ...arrows, ...nodes);
}
