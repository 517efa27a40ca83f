// The web page, in headless Chromium.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";

import { PATIENCE_MS, daemon, demo, eventually } from "./support.js";

const STREAM = `[[stream]]\nname = "api"\nsource = { kind = "http" }\nkey = ["host"]\n`;
const MARKUP = `</title></svg><img src=x onerror="document.title='run'"><script>document.title='run'</script>&amp;#?'`;

let browser;
before(async () => {
  browser = await chromium.launch({ executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim() });
});
after(() => browser.close());

/** A page that fails `test` if its script fails, its policy is broken or it asks another host for anything. */
async function open(test, url, options = {}) {
  const page = await browser.newPage(options);
  const faults = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).host === new URL(url).host || faults.push(request.url()));
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

/** Sends 400 rows for each host. Those that `shifts` picks go from about 12 to about 48 at row 300, after a day. */
async function send({ url }, hosts, { shifts = () => true, column = "latency_ms", rows = 400 } = {}) {
  let seed = 1;
  const noise = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const line = (host, row) => {
    const level = shifts(host) && row >= 300 ? 48 : 12;
    return JSON.stringify({ host, ts: 1_700_000_000 + 300 * row, [column]: level + noise() + noise() - 1 });
  };
  const body = Array.from({ length: rows }, (_, row) => hosts.map((host) => line(host, row)).join("\n")).join("\n");
  assert.equal((await fetch(`${url}/streams/api/observations`, { method: "POST", body })).status, 200);
}

const keys = (page) => page.locator(".keys tbody th a");
const lists = (page, hosts) =>
  eventually(async () => {
    const texts = (await keys(page).allTextContents()).map((text) => text.trim());
    assert.deepEqual(texts, hosts.map((host) => `host=${host}`));
  });

test("an empty daemon says what to send, and shows it when it comes", async (t) => {
  const formats = ["json", "influx", "telegraf-json", "prometheus-adapter"];
  const keyless = STREAM.replace(/key = .*/, "");
  for (const config of [keyless, ...formats.map((format) => STREAM.replace(`"http"`, `"http", format = "${format}"`))]) {
    const page = await open(t, (await daemon(t, config)).url);
    const command = await page.locator("pre").textContent();
    assert.equal(JSON.parse(execSync(command, { stdio: "pipe" })).accepted, 1, command);
    await page.locator(".keys", { hasText: "host=example" }).waitFor();
  }
});

test("the keyboard leads from the search to a key, its plot, its regimes and its model", async (t) => {
  const server = await daemon(t, STREAM);
  await send(server, ["db1", "web1", "web2"], { shifts: (host) => host === "web2" });
  const page = await open(t, server.url);
  await lists(page, ["web2", "db1", "web1"]);
  await page.locator(".feed", { hasText: /host=web2.*latency_ms rose from 1[12]/ }).waitFor();

  await page.keyboard.press("/");
  await page.keyboard.type("WEB");
  await lists(page, ["web2", "web1"]);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.locator("h1", { hasText: "host=web2" }).waitFor();
  await page.locator(".plot svg:visible", { hasText: "latency_ms rose" }).waitFor();
  assert.match(await page.locator(".regimes tbody").innerText(), /^0\s+1[12]\.\d+ ± .*\n1 now\s+4[78]\.\d+ ± /);

  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export model").click()]);
  assert.equal(JSON.parse(readFileSync(await download.path())).emission.means.length, 2);
});

test("a key with an open alert comes first, and says what is wrong", async (t) => {
  const server = await daemon(t, STREAM);
  await send(server, ["calm", "wild"], { shifts: (host) => host === "wild" });
  const page = await open(t, server.url);
  await lists(page, ["wild", "calm"]);
  await page.locator(".stream", { hasText: "1 alerting" }).waitFor();
  const alert = /latency_ms is 4\d.*, usually about 12.*began .* ago/;
  await page.locator(".keys tbody tr", { hasText: alert }).getByText("page", { exact: true }).waitFor();
  const feed = page.locator(".feed", { has: page.getByRole("heading", { name: "Alerts" }) });
  assert.deepEqual(await feed.locator(".badge").allTextContents(), ["page", "warning"]);

  await keys(page).first().click();
  await page.locator(".subject", { hasText: alert }).waitFor();
  await page.locator(".plot svg:visible .during-page").waitFor();
  assert.deepEqual(await feed.locator(".badge").allTextContents(), ["page", "warning"]);
});

test("the focus stays with a key that moves down the list", async (t) => {
  const server = await daemon(t, STREAM);
  await send(server, ["calm"], { shifts: () => false });
  const page = await open(t, server.url);
  await keys(page).focus();
  await send(server, ["wild"]);
  await lists(page, ["wild", "calm"]);
  assert.match(await page.locator(":focus").textContent(), /calm/);
});

test("a key and a column made of markup stay text", async (t) => {
  const server = await daemon(t, STREAM);
  await send(server, [MARKUP], { column: MARKUP });
  // The escaping must hold without the policy's help.
  const page = await open(t, server.url, { bypassCSP: true });
  const isInert = async () => {
    assert.equal(await page.locator("main img, main script").count(), 0);
    assert.notEqual(await page.title(), "run");
  };
  await page.locator(".feed", { hasText: `${MARKUP} rose` }).waitFor();
  await isInert();
  await page.getByRole("searchbox").fill(MARKUP);
  await page.reload();
  await lists(page, [MARKUP]);
  await isInert();

  await keys(page).click();
  await page.locator(".plot svg:visible", { hasText: MARKUP }).waitFor();
  assert.equal((await page.locator("h1").textContent()).trim(), `host=${MARKUP}`);
  await isInert();

  await page.goto(`${server.url}/?${new URLSearchParams({ stream: MARKUP })}`);
  await page.getByText("no stream named").waitFor();
  await isInert();
});

test("100,000 keys come a page at a time, and can be searched", async (t) => {
  const server = await daemon(t, STREAM);
  await send(server, Array.from({ length: 100_000 }, (_, number) => `h${number}`), { rows: 1 });
  const page = await open(t, server.url);
  await page.getByText("1–25 of 100,000 keys").waitFor();
  await page.getByRole("link", { name: "Next" }).click();
  await page.getByText("26–50 of 100,000 keys").waitFor();
  assert.equal(await keys(page).count(), 25);
  await page.getByRole("searchbox").fill("host=h54321");
  await lists(page, ["h54321"]);
});

test("every view of the demo fits a phone, in light and in dark", async (t) => {
  const { url } = await demo(t);
  const backgrounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    const page = await open(t, url, { colorScheme, viewport: { width: 360, height: 740 }, isMobile: true });
    const fits = async () => assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    for (const stream of ["services", "wand"]) {
      await page.goto(`${url}/?stream=${stream}`);
      await page.locator(".feed li").first().waitFor();
      await fits();
      await page.locator(".feed a").first().click();
      await page.waitForURL(/key=/);
      await page.locator(".feed li").first().waitFor();
      await fits();
    }
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  assert.equal(backgrounds.size, 2);
});

test("with a token as its password, the page refreshes, and says when the daemon has gone", async (t) => {
  const server = await daemon(t, `token = "s3cret"\n${STREAM}`);
  const page = await open(t, server.url, { httpCredentials: { username: "", password: "s3cret" } });
  execSync(await page.locator("pre").textContent(), { stdio: "pipe", env: { ...process.env, TOKEN: "s3cret" } });
  await lists(page, ["example"]);
  await server.stop();
  await page.getByRole("button", { name: "Offline" }).waitFor();
});
