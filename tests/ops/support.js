// Real processes for the tests. Every wait is for a condition.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const REGIMED = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug/regimed");
export const PATIENCE_MS = 180_000;

/** What `probe` returns once it no longer throws. */
export async function eventually(probe) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await setTimeout(200)) {
    try {
      return await probe();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

const SCRATCH = mkdtempSync(join(tmpdir(), "regimed-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true, force: true }));

/** A folder with these files. It lasts as long as the tests. */
export function folderWith(files) {
  const folder = mkdtempSync(join(SCRATCH, "folder-"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

/** Runs a server until `test` ends, and returns once it has printed its address where `pattern` captures it. */
export async function serve(test, command, args, pattern, files = {}) {
  const server = spawn(command, args, { cwd: folderWith(files) });
  const ended = once(server, "exit");
  const stop = () => (server.kill("SIGKILL"), ended);
  test.after(stop);
  let output = "";
  for (const pipe of [server.stdout, server.stderr]) pipe.on("data", (text) => (output += text));
  const address = await eventually(() => {
    const found = output.match(pattern);
    if (!found) throw new Error(`${command} is not listening:\n${output}`);
    return found[1];
  });
  return { address, url: `http://${address}`, stop };
}

export function demo(test) {
  return serve(test, REGIMED, ["demo", "--listen", "127.0.0.1:0"], /http:\/\/(\S+?)\//);
}

export function daemon(test, config) {
  const files = { "regimed.toml": `listen = "127.0.0.1:0"\nstate_dir = "state"\n${config}` };
  return serve(test, REGIMED, ["run", "--config", "regimed.toml"], /listening on http:\/\/(\S+) /, files);
}
