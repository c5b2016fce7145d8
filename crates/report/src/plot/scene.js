// A plot in pixels: the window, the ticks, the regions, their labels and the samples.
/* exported drawPlot, SVG, WIDTH, HATCH */

/** @typedef {{name: string, samples: (number | null)[]}} Axis */
/** @typedef {{axes: Axis[], integers: boolean[], invariant: Clause[], sufficient: Clause[] | null}} Figure */
/** @typedef {{tag: string, attributes: Record<string, string | number>, children: (Shape | string)[]}} Shape An SVG element. */

const SVG = "http://www.w3.org/2000/svg";
const WIDTH = 520;
/** The pixels of the window's least and greatest value on each axis. */
const FRAME = [[72, 508], [372, 12]];
/** The width of a character in a label. */
const LETTER = 7.3;
/** A bound beyond a tenth of this is taken for the limit of a type, and the window ignores it. */
const FAR = 1e9;

/** @type {(tag: string, attributes: Shape["attributes"], ...children: Shape["children"]) => Shape} */
const shape = (tag, attributes, ...children) => ({ tag, attributes, children });

const HATCH = shape(
  "pattern",
  { id: "hatch", width: 7, height: 7, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
  shape("path", { d: "M3 0v7" }),
);

const pathOf = (/** @type {Place[]} */ corners) => `M${corners.map((own) => own.join(" ")).join("L")}`;

/** @type {(box: Box, place: Place) => Place} */
const pixel = (box, place) =>
  FRAME.map(([start, end], axis) => {
    const [low, high] = box[axis];
    return Math.round((start + ((end - start) * (place[axis] - low)) / (high - low)) * 10) / 10;
  });

/** The parts of the plot, and the same in words.
 * @type {(figure: Figure, axes: number[]) => {parts: Shape[], height: number, title: string, bounds: string[]}} */
function drawPlot(figure, axes) {
  const names = axes.map((axis) => figure.axes[axis].name);
  const plane = { axes, integers: figure.integers };
  const region = (/** @type {Clause[]} */ clauses) =>
    project(plane, clauses).map((rows) => rows.map((row) => new Edge(row, axes, names)));
  const regions = [{ kind: "invariant", title: "Invariant", cases: region(figure.invariant) }];
  if (figure.sufficient) {
    const isWhole = showsAll(plane, figure.sufficient);
    const title = isWhole ? "Sufficient condition" : "Shadow of the sufficient condition, which asks for more";
    regions.push({ kind: "sufficient", title, cases: region([...figure.invariant, ...figure.sufficient]) });
  }
  const [xs, ys] = axes.map((axis) => figure.axes[axis].samples);
  const samples = xs.map((x, n) => [x ?? NaN, ys[n] ?? NaN]).filter((place) => place.every(Number.isFinite));
  const box = boxAround(regions.flatMap(({ cases }) => cases), samples);

  /** @type {string[]} */
  const keys = [];
  const labelled = new Set();
  const layers = regions.map(({ kind, cases }) => drawLayer(kind, cases, box, keys, labelled));
  const legend = regions.map(({ kind, title, cases }) => {
    const remark = cases.some((edges) => !edges.length) ? ": no bound on these two" : "";
    return [kind, title + (cases.length ? remark : ": no state")];
  });
  const seen = samples.filter((place) => box.every(([low, high], axis) => low <= place[axis] && place[axis] <= high));
  const more = samples.length - seen.length;
  if (samples.length) legend.push(["samples", `Samples: ${seen.length}${more ? `, and ${more} outside` : ""}`]);
  legend.push(...keys.map((label, n) => ["", `(${n + 1}) ${label}`]));
  const dots = new Set(seen.map((place) => `${pathOf([pixel(box, place)])}h0`));
  const bounds = regions.map(({ title, cases }) => {
    return `${title}: ${cases.map((edges) => edges.map(({ label }) => label).join(" and ")).join(", or ")}`;
  });
  const parts = [
    ...axes.flatMap((own, axis) => drawTicks(box, axis, figure.integers[own])),
    shape("path", { class: "frame", d: "M72 12V372H508" }),
    shape("text", { class: "name", x: 290, y: 406 }, names[0]),
    shape("text", { class: "name up", x: 56, y: -2 }, names[1]),
    ...layers.map(({ group }) => group),
    shape("path", { class: "samples", d: [...dots].join("") }),
    ...layers.flatMap(({ labels }) => labels),
    ...legend.map(([kind, text], n) => {
      const swatch = ["area", "outline"].map((part) => shape("path", { class: part, d: "M0 -6h22v12h-22Z" }));
      const mark = kind === "samples" ? [shape("path", { d: "M4 2h0M11 -2h0M18 1h0" })] : kind ? swatch : [];
      const transform = `translate(72 ${432 + 20 * n})`;
      return shape("g", { class: `legend ${kind}`, transform }, ...mark, shape("text", { x: 30 }, text));
    }),
  ];
  return { parts, height: 442 + 20 * legend.length, title: `${names[1]} against ${names[0]}`, bounds };
}

/** A label that is too long for its edge goes to `keys`, and the edge gets its number. An edge that another layer has `labelled` gets none.
 * @param {string} kind @param {Edge[][]} cases @param {Box} box @param {string[]} keys @param {Set<string>} labelled */
function drawLayer(kind, cases, box, keys, labelled) {
  /** @type {Map<string, Place[][]>} */
  const strokes = new Map();
  const spots = [];
  let area = "";
  for (const edges of cases) {
    const others = cases.filter((other) => other !== edges);
    const polygons = pieces(edges, box);
    // A curve that grazes a cell leaves a tiny piece too, but that is no single state.
    const hasSpots = polygons.length === 1 || edges.filter((own) => own.isEquation).length > 1;
    for (const polygon of polygons) {
      const corners = polygon.map(([place]) => pixel(box, place));
      if (hasSpots && new Set(corners.map(String)).size === 1) {
        spots.push(shape("circle", { cx: corners[0][0], cy: corners[0][1], r: 6 }));
      }
      area += `${pathOf(corners)}Z`;
      polygon.forEach(([a, edge], n) => {
        const own = edge ? exposed([a, polygon[(n + 1) % polygon.length][0]], others, box) : [];
        if (edge && own.length) strokes.set(edge.label, [...(strokes.get(edge.label) ?? []), ...own]);
      });
    }
  }
  const sorted = [...strokes].sort(([a], [b]) => (a < b ? -1 : 1));
  const labels = sorted.filter(([label]) => !labelled.has(label)).map(([label, own]) => {
    labelled.add(label);
    const length = own.reduce((sum, [a, b]) => sum + Math.hypot(b[0] - a[0], b[1] - a[1]), 0);
    const text = Math.min(length, 300) < LETTER * [...label].length ? `(${keys.push(label)})` : label;
    // Edges of the two regions often run close, so their labels take different sides.
    const transform = alongside(own[own.length >> 1], kind === "invariant" ? 11 : -11);
    return shape("text", { class: `label ${kind}`, transform }, text);
  });
  const outline = sorted.flatMap(([, own]) => own.map(pathOf)).join("");
  const paths = [shape("path", { class: "area", d: area }), shape("path", { class: "outline", d: outline })];
  return { group: shape("g", { class: kind }, ...paths, ...spots), labels };
}

/** The parts of a stroke, in pixels, that have none of `others` just outside them.
 * @type {(stroke: Place[], others: Edge[][], box: Box) => Place[][]} */
function exposed([a, b], others, box) {
  const along = (/** @type {number} */ n) => [0, 1].map((axis) => a[axis] + (b[axis] - a[axis]) * n);
  const [width, height] = box.map(([low, high]) => high - low);
  const [dx, dy] = [(b[0] - a[0]) / width, (b[1] - a[1]) / height];
  const [length, nudge] = [Math.hypot(dx, dy), 1e-3];
  const parts = others.length ? Math.floor(length * 200) + 1 : 1;
  /** @type {number[][]} */
  const runs = [];
  for (let n = 0; n < parts; n++) {
    const [x, y] = along((n + 0.5) / parts);
    const beside = [x + (nudge * width * dy) / length, y - (nudge * height * dx) / length];
    if (others.some((edges) => edges.every((own) => !own.isEquation && own.at(beside) > 0))) continue;
    const last = runs.at(-1);
    if (last?.[1] === n) last[1]++;
    else runs.push([n, n + 1]);
  }
  return runs.map((ends) => ends.map((n) => pixel(box, along(n / parts)))).filter(([start, end]) => `${start}` !== `${end}`);
}

/** The transform that lays upright text along a stroke, `offset` pixels outside it.
 * @type {(stroke: Place[], offset: number) => string} */
function alongside([a, b], offset) {
  const angle = Math.atan2(b[1] - a[1], b[0] - a[0]);
  // Lines that run right across the window tend to cross in its middle.
  const share = Math.hypot(b[0] - a[0], b[1] - a[1]) > 430 ? 0.7 : 0.5;
  const x = a[0] + (b[0] - a[0]) * share - offset * Math.sin(angle);
  const y = a[1] + (b[1] - a[1]) * share + offset * Math.cos(angle);
  return `translate(${x.toFixed(1)} ${y.toFixed(1)}) rotate(${((Math.round((angle * 180) / Math.PI) + 270) % 180) - 90})`;
}

/** A window on the samples and on the corners of `cases`, less those that lie far from the rest.
 * @type {(cases: Edge[][], samples: Place[]) => Box} */
function boxAround(cases, samples) {
  const far = Math.max(FAR, ...samples.flat().map((value) => Math.abs(value) * 100));
  const plane = [[-far, far], [-far, far]];
  const corners = cases.flatMap((edges) => pieces(edges.filter((edge) => edge.isStraight), plane)).flat();
  return [0, 1].map((axis) => {
    const seen = samples.map((place) => place[axis]).sort((a, b) => a - b);
    const fifth = Math.floor(seen.length / 5);
    const [a, b] = [seen[fifth], seen[seen.length - 1 - fifth]];
    const [least, most] = a < b ? [a - 12 * (b - a), b + 12 * (b - a)] : [-far / 10, far / 10];
    const values = [...seen, ...corners.map(([place]) => place[axis])].filter((own) => least <= own && own <= most);
    // Where that gives no scale, the places at which edges meet this axis do.
    if (!samples.length && new Set(values).size <= 1) {
      const edges = cases.flat().filter((edge) => !values.length || !edge.isStraight);
      values.push(...edges.flatMap((edge) => edge.intercepts(axis)), ...(values.length ? [] : [0]));
    }
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const size = high - low <= far * 1e-15 ? Math.max(Math.abs(low), 20) : high - low;
    const margin = (/** @type {number} */ side) =>
      size * (!samples.length && corners.some(([place]) => place[axis] * side > far / 10) ? 0.6 : 0.16);
    return [low - margin(-1), high + margin(1)];
  });
}

/** About five round values along an axis. @type {(box: Box, axis: number, areWhole: boolean) => Shape[]} */
function drawTicks(box, axis, areWhole) {
  const [low, high] = box[axis];
  const least = Math.max((high - low) / 7, Number(areWhole));
  const unit = 10 ** Math.floor(Math.log10(least));
  const step = ([1, 2, 5].find((own) => own * unit >= least) ?? 10) * unit;
  const values = Array.from({ length: 8 }, (_, n) => (Math.ceil(low / step) + n) * step).filter((own) => own <= high);
  return values.flatMap((value) => {
    const at = pixel(box, [value, value])[axis];
    const place = axis ? { class: "tick y", x: 66, y: at } : { class: "tick x", x: at, y: 386 };
    const grid = shape("path", { class: "grid", d: axis ? `M72 ${at}H508` : `M${at} 12V372` });
    const squeeze = rounded(value).length > 9 && { textLength: 60, lengthAdjust: "spacingAndGlyphs" };
    return [grid, shape("text", { ...place, ...squeeze }, rounded(value))];
  });
}
