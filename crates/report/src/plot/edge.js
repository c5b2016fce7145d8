// Constraints over the two axes: their labels, and the parts of a rectangle that satisfy them.
/* exported Edge, pieces */

/** @typedef {number[]} Place */
/** @typedef {number[][]} Box The least and the greatest value on each axis. */
/** @typedef {[Place, Edge | undefined][]} Polygon The corners in anticlockwise order, each with the edge that starts there, unless the window cut it. */

/** The cells along each axis in which a curve is taken to be straight. */
const GRID = 56;
/** The share of a polynomial's size that may be rounding error. */
const TOLERANCE = 1e-13;

const rounded = (/** @type {number} */ value) => `${Number(value.toPrecision(12))}`;

class Edge {
  /** @param {Row} row @param {number[]} axes @param {string[]} names */
  constructor({ sign, poly }, axes, names) {
    this.terms = [...poly].map(([monomial, c]) => {
      const [i, j] = axes.map((axis) => factors(monomial).filter((x) => x === axis).length);
      return { i, j, degree: i + j, c: Number(c) };
    });
    this.terms.sort((a, b) => b.degree - a.degree || a.j - b.j);
    this.isEquation = sign === ZERO;
    // The sign of an equation decides which side its label goes on.
    if (this.isEquation && this.terms[0].c < 0) this.terms.forEach((term) => (term.c = -term.c));
    this.isStraight = this.terms[0].degree <= 1;
    this.label = this.spell(sign, names);
  }

  /** @param {Place} place */
  at([x, y]) {
    return this.terms.reduce((sum, { i, j, c }) => sum + c * x ** i * y ** j, 0);
  }

  /** How far from 0 the value may be on the edge itself. @param {Box} box */
  error(box) {
    const [x, y] = box.map((ends) => Math.max(...ends.map(Math.abs)));
    return TOLERANCE * this.terms.reduce((sum, { i, j, c }) => sum + Math.abs(c) * x ** i * y ** j, 0);
  }

  /** The values at which this meets an axis, among those up to a few hundred million. @param {number} axis */
  intercepts(axis) {
    const sizes = Array.from({ length: 36 }, (_, n) => 2 ** (n - 8));
    const places = [...sizes.map((size) => -size).reverse(), ...sizes].map((value) => (axis ? [0, value] : [value, 0]));
    return places.slice(1).flatMap((b, n) => {
      const [hasA, hasB] = [this.at(places[n]) >= 0, this.at(b) >= 0];
      return hasA === hasB ? [] : [(hasA ? this.crossing(places[n], b) : this.crossing(b, places[n]))[axis]];
    });
  }

  /** @param {Place} inside @param {Place} outside */
  crossing(inside, outside) {
    for (let n = 0; n < 64; n++) {
      const middle = [(inside[0] + outside[0]) / 2, (inside[1] + outside[1]) / 2];
      if (this.at(middle) >= 0) inside = middle;
      else outside = middle;
    }
    return inside;
  }

  /** The part of `polygon` that satisfies this (Sutherland and Hodgman). @param {Polygon} polygon @param {number} error */
  cut(polygon, error) {
    if (polygon.every(([place]) => Math.abs(this.at(place)) <= error)) return polygon;
    /** @type {Polygon} */
    const kept = [];
    polygon.forEach(([a, edge], n) => {
      const [b] = polygon[(n + 1) % polygon.length];
      const [hasA, hasB] = [this.at(a) >= -error, this.at(b) >= -error];
      if (hasA && !this.isEquation) kept.push([a, edge]);
      if (hasA && !hasB) kept.push([this.crossing(a, b), this]);
      if (!hasA && hasB) kept.push([this.crossing(b, a), edge]);
    });
    return kept;
  }

  /** The constraint with no negative coefficient, and its simplest term on the left. @param {number} sign @param {string[]} names */
  spell(sign, names) {
    const terms = this.terms.filter(({ degree }) => degree);
    const lead = terms[terms.length - 1].c;
    const scale = terms.length === 1 ? lead : Math.sign(lead);
    const product = (/** @type {typeof terms[0]} */ { i, j, c }) => {
      const powers = [i, j].flatMap((n, axis) => (n ? [names[axis] + (n > 1 ? `^${n}` : "")] : []));
      const size = Math.abs(c / scale);
      return [...(size === 1 ? [] : [rounded(size)]), ...powers].join("*");
    };
    const [left, right] = [1, -1].map((side) => terms.filter(({ c }) => (c / scale) * side > 0).map(product).join(" + "));
    const constant = -(this.terms.find(({ degree }) => !degree)?.c ?? 0) / scale;
    const tail = constant ? ` ${constant < 0 ? "-" : "+"} ${rounded(Math.abs(constant))}` : "";
    const relation = (lead < 0 ? ["==", "<=", "<"] : ["==", ">=", ">"])[sign];
    return `${left} ${relation} ${right ? right + tail : rounded(constant)}`;
  }
}

/** The parts of `box` that satisfy all `edges`, of which the equations come first. @type {(edges: Edge[], box: Box) => Polygon[]} */
function pieces(edges, box) {
  const cells = edges.every((edge) => edge.isStraight) ? 1 : GRID;
  const errors = edges.map((edge) => edge.error(box));
  /** @type {(i: number, j: number) => Polygon[0]} */
  const corner = (i, j) => [box.map(([low, high], axis) => low + ((high - low) * [i, j][axis]) / cells), undefined];
  const all = Array.from({ length: cells * cells }, (_, n) => {
    const [i, j] = [Math.floor(n / cells), n % cells];
    const cell = [corner(i, j), corner(i + 1, j), corner(i + 1, j + 1), corner(i, j + 1)];
    return edges.reduce((polygon, edge, at) => edge.cut(polygon, errors[at]), cell);
  });
  return all.filter((polygon) => polygon.length);
}
