// Child processes, folders and ports that do not outlive this process, however it ends.

import { execFile, execFileSync, spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

export const JSON_FILTER = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target', 'release/json-filter');

/** @param {string} name  as scripts/toolchain.py knows it */
export function tool(name) {
  const script = join(ROOT, 'scripts/toolchain.py');
  return execFileSync('python3', [script, name], { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }).trim();
}

/**
 * Runs a server in a process group of its own. The group is killed when the server exits or when
 * its standard input closes, which the system sees to even if we are killed.
 * @param {string[]} command
 * @param {import('node:child_process').SpawnOptionsWithoutStdio} options
 */
export function tethered(command, options) {
  const tether = 'exec 3<&0; { cat <&3; kill -9 0; } >/dev/null & "$@" 3<&- </dev/null; kill -9 0';
  return spawn('sh', ['-c', tether, 'sh', ...command], { ...options, detached: true });
}

/** A folder that is removed on `remove`, or else just after this process ends. */
export function scratchFolder() {
  const path = mkdtempSync(join(tmpdir(), 'json-exchange-'));
  const janitor = spawn('sh', ['-c', 'cat; sleep 1; rm -rf "$1"', 'sh', path], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  janitor.unref();
  return { path, remove: () => void janitor.stdin.end() };
}

/**
 * Never rejects for a failing command.
 * @param {string[]} command
 * @param {import('node:child_process').ExecFileOptions} [options]
 * @param {string | Buffer} [input]
 * @returns {Promise<{ code: number, stdout: string, stderr: string }>}
 */
export function run([file, ...args], options = {}, input = '') {
  return new Promise((resolve) => {
    const child = execFile(
      file,
      args,
      { timeout: 120_000, maxBuffer: 1 << 28, ...options, encoding: 'utf8' },
      (error, stdout, stderr) => resolve({ code: error ? Number(error.code) || -1 : 0, stdout, stderr }),
    );
    child.stdin?.on('error', () => {}).end(input);
  });
}

/** @param {number} port @returns {Promise<import('node:net').Server | undefined>} */
function occupy(port) {
  return new Promise((resolve) => {
    const server = createServer()
      .unref()
      .once('error', () => resolve(undefined));
    server.listen(port, '127.0.0.1', () => resolve(server));
  });
}

/**
 * Nine free ports, below the range of outgoing connections. A tenth stays occupied as a claim on
 * them, against other tests that run at the same time.
 * @returns {Promise<{ ports: number[], release: () => void }>}
 */
export async function freePorts() {
  const first = 16_000 + 10 * Math.floor(Math.random() * 900);
  const ports = Array.from({ length: 9 }, (_, n) => first + 1 + n);
  const claim = await occupy(first);
  const probes = claim ? await Promise.all(ports.map(occupy)) : [];
  await Promise.all(probes.map((probe) => probe && new Promise((closed) => probe.close(closed))));
  if (claim && probes.every(Boolean)) return { ports, release: () => void claim.close() };
  claim?.close();
  return freePorts();
}

/**
 * Repeats `attempt` until it no longer throws.
 * @template T
 * @param {() => T | Promise<T>} attempt
 * @returns {Promise<T>}
 */
export async function eventually(attempt, milliseconds = 15_000) {
  for (const deadline = Date.now() + milliseconds; ; await sleep(25)) {
    // A slow attempt may tell of a time before the deadline.
    const isLast = Date.now() > deadline;
    try {
      return await attempt();
    } catch (error) {
      if (isLast) throw error;
    }
  }
}
