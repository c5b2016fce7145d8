import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { HOSTILE, folder, program, visit } from "./harness.js";

/** Starts a playground, and gives its address. @param {string} limits */
async function serve(limits) {
  const server = spawn(program, ["serve", "--no-open", ...limits.split(" ")], { stdio: ["ignore", "pipe", "inherit"] });
  after(() => server.kill());
  return `${await once(server.stdout, "data")}`.match(/http:\S+/)?.[0] ?? "";
}

const [url, hurried, cramped] = await Promise.all(["--time-limit 60", "--time-limit 1", "--time-limit 60 --memory-limit 600"].map(serve));
const loop = (/** @type {number} */ n) => `int f${n}(int a, int b, int c) { while (a < b) { a += c * c; c += b % 7; b -= a / 9; } return c; }\n`;
const RUNAWAY = Array.from({ length: 5000 }, (_, n) => loop(n)).join("");

/** @param {object} job @param {Record<string, string>} headers @returns {Promise<{status?: number, body: string}>} */
async function post(job, headers = {}, to = url) {
  const sent = request(`${to}run`, { method: "POST", headers });
  sent.end(JSON.stringify({ language: "c", command: "infer", text: "", ...job }));
  const [response] = await once(sent, "response");
  return { status: response.statusCode, body: (await response.toArray()).join("") };
}

test("every example of the gallery runs", async () => {
  const page = await visit(url);
  const expected = [/root:loop@5/, /proved\s*x == q \* y \+ r/, /Fails with n = 8/, /Safe inputs of spend/, /depth <= 60/, /2 locations and 3 transitions/, /speed == 10\*time/];
  assert.equal(await page.locator("#gallery button").count(), expected.length);
  for (const [n, pattern] of expected.entries()) {
    await page.locator("#gallery button").nth(n).click();
    await page.frameLocator("#report").locator("#facts", { hasText: pattern }).waitFor();
  }
});

test("an edited program runs with its options, and an error is marked at its line", async () => {
  const page = await visit(url);
  await page.fill("#text", `int f(int x) { return x; }\nint g(int y) {\n  return y + ;\n} // ${HOSTILE}`);
  await page.fill("[name=entry]", "g");
  await page.keyboard.press("Control+Enter");
  assert.match(await page.innerText("#gutter mark"), /3/);
  assert.match(await page.innerText("#error"), /program\.c:3/);
  await page.fill("#text", (await page.inputValue("#text")).replace("+ ;", "/ 2;"));
  await page.click("#run");
  const facts = page.frameLocator("#report").locator("#facts", { hasText: "g:exit" });
  assert.doesNotMatch(await facts.innerText(), /f:exit/);
  assert.ok((await facts.innerText()).includes(HOSTILE));
  assert.equal(await page.locator("#gutter mark").count(), 0);
});

test("foreign, large and unknown requests are refused", async () => {
  assert.match(url, /^http:\/\/127\.0\.0\.1:/);
  assert.equal((await post({}, { host: `foreign.test:${new URL(url).port}` })).status, 403);
  for (const origin of ["http://foreign.test", "http://127.0.0.1:1", "null"]) assert.equal((await post({}, { origin })).status, 403);
  assert.equal((await post({ text: " ".repeat(2 << 20) })).status, 413);
  assert.match((await post({ options: { solver: "true" } })).body, /has no `solver`/);
  assert.match((await post({ command: "record" })).body, /has no `record`/);
});

test("its own user needs no token, and any other does", async () => {
  const bare = new URL("/", url).href;
  assert.equal((await fetch(bare)).status, 200);
  assert.equal((await fetch(`${bare}${"0".repeat(32)}/`)).status, 404);
  // Only root can act as another user.
  if (process.getuid?.() !== 0) return console.warn("not root: no other user was tried");
  const script = "for (const url of process.argv.slice(1)) console.log((await fetch(url)).status + '')";
  const words = ["--input-type=module", "-e", `process.setuid(65534); ${script}`, bare, `${bare}${"0".repeat(32)}/`, url];
  assert.equal(execFileSync(process.execPath, words, { encoding: "utf8" }), "403\n403\n200\n");
});

test("submitted text cannot read a file", async () => {
  const file = join(folder, "secret.c");
  writeFileSync(file, "confidential\n".repeat(9));
  const starts = [`#include "${file}"`, `#define F <${file}>\n#include F`, `#inc\\\nlude "${file}"`, `%:include "${file}"`, `#embed "${file}"`,
    `#line 1 "${file}"`, `# 1 "${file}"`, `#define H #\nH 1 "${file}"`, `int a = 1'0; # 1 "${file}" '`, `/*@ \n# 1 "${file}"\n */`];
  for (const start of starts) {
    for (const end of ["return 0; }", "return"]) {
      assert.doesNotMatch((await post({ text: `${start}\nint main(void) { ${end}` })).body, /confidential/, start);
    }
  }
});

test("a runaway analysis does not hold up the next, and makes way for newer ones", async () => {
  const runaway = post({ text: RUNAWAY });
  let hasEnded = false;
  runaway.then(() => (hasEnded = true));
  const quick = () => post({ language: "table", text: "x\n1\n" });
  assert.match((await quick()).body, /"page"/);
  assert.ok(!hasEnded);
  for (let n = 0; n < 4; n++) await quick();
  assert.match((await runaway).body, /made way/);
});

test("an analysis ends at the time limit", async () => {
  const { page, error } = JSON.parse((await post({ text: RUNAWAY }, {}, hurried)).body);
  assert.match(page ?? error, /"complete":false|was ended at/);
});

test("an analysis ends at the memory limit, and the next one runs", async () => {
  const doubling = Array.from({ length: 18 }, (_, n) => `#define M${n + 1} M${n} M${n}\n`).join("");
  const text = `#define M0 a[i] += i;\n${doubling}int a[9];\nvoid f(int i) { M15 }`;
  assert.match((await post({ text }, {}, cramped)).body, /ended at its limit of 600 MB/);
  assert.match((await post({ language: "table", text: "x\n1\n" }, {}, cramped)).body, /"page"/);
});
