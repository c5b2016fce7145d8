// The built program, a scratch folder and headless Chromium. CHROMIUM and INVARIA name other programs.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const program = process.env.INVARIA ?? join(process.env.CARGO_TARGET_DIR ?? join(root, "target"), "debug/invaria");
export const folder = mkdtempSync(join(tmpdir(), "invaria-"));
export const HOSTILE = "</script><img src=x onerror=alert(1)><!--";

const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
/** @type {string[]} */
const faults = [];

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
  assert.deepEqual(faults, []);
});

/** Runs invaria in a folder with `files`, and gives its output. @param {string[]} words @param {Record<string, string>} files */
export function invaria(words, files = {}) {
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const { status, stdout, stderr } = spawnSync(program, words, { cwd: folder, encoding: "utf8", maxBuffer: 1 << 28 });
  assert.ok(status === 0 || status === 1, stderr);
  return stdout;
}

/** A page at `url`. A script error, a dialog or a request to anywhere else fails the tests. @param {string} url */
export async function visit(url) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(`${error.stack}`));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(`a request: ${request.url()}`));
  await page.goto(url);
  return page;
}
