import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { HOSTILE, folder, invaria, root, visit } from "./harness.js";

/** @typedef {import("playwright-core").Page} Page */

const example = (/** @type {string} */ name) => join(root, "crates/invaria/src/cli/serve/gallery", name);
const labels = (/** @type {Page} */ page) => page.locator(".plot .label").allTextContents();

/** @param {string[]} words @param {Record<string, string>} [files] */
function report(words, files) {
  invaria([...words, "--format", "html", "-o", "page.html"], files);
  return visit(pathToFileURL(join(folder, "page.html")).href);
}

/** A saved report with one point for each list of facts over x, y and z. @param {string[][]} lists */
function saved(lists, name = (/** @type {number} */ n) => `p${n}`) {
  const variables = ["x", "y", "z"].map((name) => ({ name, type: "real" }));
  const points = lists.map((facts, n) => ({ name: name(n), samples: 50, variables, invariants: facts.map((text) => ({ text })) }));
  return { "saved.json": JSON.stringify({ format: 1, complete: true, points }) };
}

/** The texts of the plot, and the corners of its paths in any order. @param {Page} page */
const picture = (page) =>
  page.$$eval(".plot :is(path, circle, text:not(.title))", (nodes) =>
    nodes.map((node) => (node.getAttribute("d")?.split(/[MLZ]/).sort().join() ?? node.textContent ?? "").replace(/\d+\.\d+/g, (n) => `${Number(n)}`)),
  );

test("facts stand beside their lines, and the axes change by keyboard", async () => {
  const page = await report([example("root.c"), "--solver", "none"]);
  const stretch = page.locator(".stretch", { hasText: "while (square <= n)" });
  assert.match(await stretch.locator(".card").innerText(), /root:loop@5[^]*proved/);
  await page.getByRole("button", { name: "Plot root:loop@5" }).press("Enter");
  await page.keyboard.press("Home");
  assert.equal(await page.locator(".plot .name").first().textContent(), "n");
  await page.selectOption("#x", "r");
  await page.selectOption("#y", "square");
  assert.ok((await labels(page)).some((label) => label.includes("r^2")));
  await page.setViewportSize({ width: 360, height: 700 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 360));
});

test("a verdict and its failing path are marked in the code", async () => {
  const page = await report(["verify", example("buffer.c"), "--solver", "none"]);
  assert.match(await page.innerText("h1"), /unsafe/);
  assert.match(await page.innerText(".line.bad"), /✗\s*cells\[i\] = 0/);
  assert.match(await page.innerText(".run"), /n = 8/);
  assert.match(await page.locator(".line.path", { hasText: "i++" }).innerText(), /▸✓/);
});

test("the page and --plot draw the same regions, and the right ones", async () => {
  /** Facts, and what the plot of x and y must say. @type {[string[], string[]][]} */
  const cases = [
    [["x >= 0", "z >= x", "2*z <= y"], ["x >= 0", "y >= 2*x"]],
    [["x*x + y*y <= 2500"], ["x^2 + y^2 <= 2500"]],
    [["x == 2*z + 1", "y == z*z", "z >= 0"], ["2*x + 4*y == x^2 + 1"]],
    [["abs(x) + abs(y) <= 4"], ["x + y <= 4", "x + y >= -4", "y <= x + 4", "y >= x - 4"]],
    [["x + y > 500"], ["x + y > 500"]],
    [["x <= z", "z <= y", "y < x"], []],
    [["x == 3", "y == 4"], []],
    [["y == 3000 - 5*x*x", "y >= 0"], ["5*x^2 + y == 3000"]],
  ];
  const page = await report(["weak-spots", "saved.json"], saved(cases.map(([facts]) => facts)));
  const other = await visit("about:blank");
  for (const [n, [facts, edges]] of cases.entries()) {
    await page.selectOption("#point", `p${n}`);
    await page.selectOption("#x", "x");
    await page.selectOption("#y", "y");
    assert.deepEqual((await labels(page)).sort(), edges.sort(), `${facts}`);
    assert.equal(await page.locator(".plot circle").count(), Number(facts[0] === "x == 3"));
    await other.setContent(invaria(["weak-spots", "saved.json", "--plot", "x,y", "--plot-at", `p${n}`]));
    assert.deepEqual(await picture(page), await picture(other), `${facts}`);
  }

  await page.selectOption("#point", "p1");
  const isFilled = await page.$eval(".invariant .area", (area) =>
    [[290, 192], [290, 120], [380, 120], [80, 192]].map(([x, y]) => /** @type {SVGPathElement} */ (area).isPointInFill(new DOMPoint(x + 0.3, y + 0.3))),
  );
  assert.deepEqual(isFilled, [true, true, false, false]);
});

test("the sufficient condition is drawn with the invariant and the samples", async () => {
  const page = await report(["pre", example("probe.ban"), "--solver", "none"]);
  assert.match(await page.innerText("#facts"), /Safe inputs of main[^]*depth <= 60/);
  assert.match((await page.textContent(".legend.sufficient")) ?? "", /Sufficient condition/);
  assert.ok((await page.locator(".label.sufficient").allTextContents()).includes("depth + step >= 20"));
  assert.match((await page.textContent(".legend.samples")) ?? "", /Samples: \d+/);
});

test("10,000 facts are built only as they are looked at, and can be searched", async () => {
  const lists = Array.from({ length: 1000 }, (_, n) => Array.from({ length: 10 }, (_, k) => `x <= y + ${10 * n + k}`));
  const page = await report(["weak-spots", "saved.json"], saved(lists, (n) => `shop.Class${n % 40}.method${n}(int):::ENTER`));
  assert.match(await page.innerText("#tally"), /10,000 likely/);
  assert.match(await page.innerText(".weak"), /Weak spots/);
  assert.ok((await page.locator("*").count()) < 2000);
  await page.locator("summary", { hasText: "shop.Class39" }).press("Enter");
  await page.locator("summary", { hasText: /method39\(int\)\s*50 calls/ }).waitFor();
  await page.keyboard.press("/");
  await page.keyboard.insertText("9876");
  assert.deepEqual(await page.locator(".fact code").allInnerTexts(), ["x <= y + 9876"]);
});

test("check and diff show what broke", async () => {
  const table = (/** @type {number} */ slope) => `x,y\n${Array.from({ length: 30 }, (_, x) => `${x},${slope * x}\n`).join("")}`;
  invaria(["t.csv", "--format", "json", "-o", "old.json"], { "t.csv": table(2) });
  invaria(["t.csv", "--format", "json", "-o", "new.json"], { "t.csv": table(3) });
  assert.match(await (await report(["check", "old.json", "t.csv"])).innerText("#facts"), /broken\s*y == 2\*x[^]*t\.csv:3/);
  assert.match(await (await report(["diff", "old.json", "new.json"])).innerText("#facts"), /(lost|weakened)\s*y == 2\*x/);
});

test("names and source text stay text, and recorded strings stay out", async () => {
  const source = await report(["<img>.c", "--solver", "none"], { "<img>.c": `int f(int x) { // ${HOSTILE}\n  return x;\n}\n` });
  assert.ok((await source.innerText(".source")).includes(HOSTILE));
  assert.equal(await source.locator("img").count(), 0);

  const rows = Array.from({ length: 30 }, (_, n) => `${n},${2 * n},${(n * 7919) % 31}private${n}\n`);
  const table = await report(["t.csv"], { "t.csv": `${HOSTILE},y,who\n${rows.join("")}` });
  const [name] = await table.locator("#x option").allTextContents();
  assert.match(name, /<\/script><img/);
  assert.equal(await table.locator("img").count(), 0);
  assert.doesNotMatch(readFileSync(join(folder, "page.html"), "utf8"), /private\d/);
  assert.doesNotMatch(invaria(["t.csv", "--plot", `${name},y`]), /<img/);
});
