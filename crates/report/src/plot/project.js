// The shadow of polynomial constraints on two variables: substitution, and then Fourier-Motzkin
// elimination of each monomial. Where a limit is reached, rows are dropped and the shadow grows.
/* exported project, showsAll, factors, ZERO */

/** @typedef {[sign: number, terms: [number[], string][]]} Packed */
/** @typedef {Packed[][]} Clause */
/** @typedef {Map<string, bigint>} Poly Coefficients by monomial, such as "0,0,2". */
/** @typedef {{sign: number, poly: Poly}} Row */
/** @typedef {{axes: number[], integers: boolean[]}} Plane */

const [ZERO, NON_NEGATIVE, POSITIVE] = [0, 1, 2];
/** The most cases that all the facts together are split into. */
const MAX_CASES = 16;
/** The most pairs of rows that are combined for one region. */
const MAX_PAIRS = 20000;
/** The most terms that one substitution replaces in one row. */
const MAX_REPLACED = 64;

const factors = (/** @type {string} */ monomial) => (monomial ? monomial.split(",").map(Number) : []);
const magnitude = (/** @type {bigint} */ n) => (n < 0n ? -n : n);
const variableTerms = (/** @type {Poly} */ poly) => [...poly].filter(([monomial]) => monomial);
const shapeOf = (/** @type {Poly} */ poly) => variableTerms(poly).sort().join(";");
const negated = (/** @type {Poly} */ poly) => new Map([...poly].map(([own, c]) => [own, -c]));

/** @type {(a: bigint, b: bigint) => bigint} */
const gcd = (a, b) => (b ? gcd(b, a % b) : magnitude(a));

/** `p*a + q*times*b`. @type {(p: bigint, a: Poly, q: bigint, times: number[], b: Poly) => Poly} */
function combine(p, a, q, times, b) {
  const sum = new Map([...a].map(([monomial, c]) => [monomial, p * c]));
  for (const [own, c] of b) {
    const monomial = times.length ? [...factors(own), ...times].sort((x, y) => x - y).join() : own;
    const total = (sum.get(monomial) ?? 0n) + q * c;
    if (total) sum.set(monomial, total);
    else sum.delete(monomial);
  }
  return sum;
}

/** The numbers of variables on the axes, and not. @type {(plane: Plane, clause: Clause) => number[]} */
function countVariables({ axes }, clause) {
  const all = new Set(clause.flat().flatMap(([, terms]) => terms.flatMap(([monomial]) => monomial)));
  const own = axes.filter((axis) => all.has(axis)).length;
  return [own, all.size - own];
}

/** Whether the shadow of `clauses` says all that they do. @type {(plane: Plane, clauses: Clause[]) => boolean} */
const showsAll = (plane, clauses) =>
  clauses.every((clause) => countVariables(plane, clause)[1] === 0) &&
  clauses.reduce((n, clause) => n * clause.length, 1) <= MAX_CASES;

/** Cases over the two variables that cover every state in which `clauses` hold. @type {(plane: Plane, clauses: Clause[]) => Row[][]} */
function project(plane, clauses) {
  const plain = clauses.flatMap((clause) => (clause.length === 1 ? clause[0] : []));
  const choices = clauses
    .filter((clause) => clause.length !== 1)
    .map((clause) => ({ clause, counts: countVariables(plane, clause) }))
    .filter(({ clause, counts }) => !clause.length || counts[0])
    .sort((a, b) => a.counts[1] - b.counts[1]);
  /** @type {Clause} */
  let cases = [[]];
  for (const { clause } of choices) {
    if (cases.length * clause.length > MAX_CASES) continue;
    cases = cases.flatMap((a) => clause.map((b) => [...a, ...b]));
  }
  /** @type {(row: Packed) => Row} */
  const unpack = ([sign, terms]) => ({ sign, poly: new Map(terms.map(([m, c]) => [m.join(), BigInt(c)])) });
  return cases.flatMap((own) => {
    const rows = substitute(plane, [...plain, ...own].map(unpack));
    const shadow = eliminate(plane, rows, Math.floor(MAX_PAIRS / cases.length));
    return shadow ? [shadow] : [];
  });
}

/** Uses up the equations that can be solved for another variable. @type {(plane: Plane, rows: Row[]) => Row[]} */
function substitute({ axes }, rows) {
  for (;;) {
    const solvable = rows.flatMap((row) => {
      const monomials = row.sign === ZERO ? [...row.poly.keys()].map(factors) : [];
      const isLone = (/** @type {number} */ x) => monomials.every((m) => m.length === 1 || !m.includes(x));
      const lone = monomials.flat().filter((x) => !axes.includes(x) && isLone(x));
      const degree = Math.max(...monomials.map((monomial) => monomial.length));
      return lone.length ? [{ pivot: row, degree, x: Math.min(...lone) }] : [];
    });
    if (!solvable.length) return rows;
    const { pivot, x } = solvable.sort((a, b) => a.degree - b.degree)[0];
    const lead = pivot.poly.get(`${x}`) ?? 1n;
    rows = rows.filter((row) => {
      for (let n = 0; n < MAX_REPLACED && row !== pivot; n++) {
        const found = [...row.poly].find(([monomial]) => factors(monomial).includes(x));
        if (!found) return true;
        const [rest, c] = [factors(found[0]), found[1]];
        rest.splice(rest.indexOf(x), 1);
        const common = gcd(lead, c);
        row.poly = combine(magnitude(lead) / common, row.poly, (lead > 0n ? -c : c) / common, rest, pivot.poly);
      }
      return false;
    });
  }
}

/** The rows over the axes alone, unless they are found to contradict each other.
 * @type {(plane: Plane, rows: Row[], pairs: number) => Row[] | undefined} */
function eliminate(plane, rows, pairs) {
  /** @type {Map<string, Row>} */
  const tightest = new Map();
  const halves = rows.flatMap(({ sign, poly }) =>
    sign === ZERO ? [poly, negated(poly)].map((poly) => ({ sign: NON_NEGATIVE, poly })) : [{ sign, poly }],
  );
  if (!halves.every((row) => addRow(plane, row, tightest))) return undefined;
  for (let monomial; (monomial = cheapest(plane, tightest.values())); ) {
    /** @type {[Row, bigint][][]} */
    const [below, above] = [[], []];
    for (const [shape, row] of tightest) {
      const c = row.poly.get(monomial);
      if (c && tightest.delete(shape)) (c > 0n ? below : above).push([row, c]);
    }
    if (below.length * above.length > pairs) continue;
    pairs -= below.length * above.length;
    for (const [a, p] of below) {
      for (const [b, q] of above) {
        const row = { sign: Math.max(a.sign, b.sign), poly: combine(-q, a.poly, p, [], b.poly) };
        if (!addRow(plane, row, tightest)) return undefined;
      }
    }
  }
  for (const row of tightest.values()) {
    const other = tightest.get(shapeOf(negated(row.poly)));
    const gap = other && { sign: Math.max(row.sign, other.sign), poly: combine(1n, row.poly, 1n, [], other.poly) };
    if (gap && !addRow(plane, gap, tightest)) return undefined;
  }
  const whole = [...tightest].flatMap(([shape, row]) => {
    const opposite = shapeOf(negated(row.poly));
    const other = tightest.get(opposite);
    if (!other || combine(1n, row.poly, 1n, [], other.poly).size) return [row];
    return shape < opposite ? [{ ...row, sign: ZERO }] : [];
  });
  return whole.sort((a, b) => a.sign - b.sign);
}

/** Keeps the row if it is the tightest of its shape. Fails if it is false.
 * @type {(plane: Plane, row: Row, tightest: Map<string, Row>) => boolean} */
function addRow({ integers }, { sign, poly }, tightest) {
  const terms = variableTerms(poly);
  let constant = poly.get("") ?? 0n;
  if (!terms.length) return sign === POSITIVE ? constant > 0n : constant >= 0n;
  const isWhole = terms.every(([monomial]) => factors(monomial).every((x) => integers[x]));
  const common = terms.reduce((common, [, c]) => gcd(common, c), isWhole ? 0n : constant);
  if (isWhole && sign === POSITIVE) [sign, constant] = [NON_NEGATIVE, constant - 1n];
  constant = constant / common - (constant % common < 0n ? 1n : 0n);
  poly = new Map(terms.map(([monomial, c]) => [monomial, c / common]));
  if (constant) poly.set("", constant);
  const shape = shapeOf(poly);
  const old = tightest.get(shape);
  const slack = old?.poly.get("") ?? 0n;
  if (!old || constant < slack || (constant === slack && sign === POSITIVE)) tightest.set(shape, { sign, poly });
  return true;
}

/** The monomial with another variable in it whose elimination makes the fewest rows.
 * @type {(plane: Plane, rows: Iterable<Row>) => string | undefined} */
function cheapest({ axes }, rows) {
  /** @type {Map<string, number[]>} */
  const counts = new Map();
  for (const { poly } of rows) {
    for (const [monomial, c] of poly) {
      const count = counts.get(monomial) ?? [0, 0];
      count[Number(c > 0n)]++;
      counts.set(monomial, count);
    }
  }
  const others = [...counts].filter(([monomial]) => factors(monomial).some((x) => !axes.includes(x)));
  return others.sort(([, a], [, b]) => a[0] * a[1] - b[0] * b[1])[0]?.[0];
}
