// Prints the named tables, or all. With UPDATE_DOCS=1 it also puts them into docs/performance.md.

import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { run } from '../harness/process.js';
import { bystanders } from './bystanders.js';
import { deploys } from './deploys.js';
import { exchanges } from './exchanges.js';
import { idle } from './idle.js';
import { command, protocols, questions } from './interfaces.js';
import { isolation, limits, schedulers } from './neighbours.js';
import { traces } from './traces.js';

const PAGE = 'docs/performance.md';

/** @param {string[]} args */
const engine =
  (...args) =>
  async () => {
    const { code, stdout, stderr } = await run(
      [`${process.env.CARGO_TARGET_DIR ?? 'target'}/release/json-filter-bench`, ...args],
      { timeout: 900_000 },
    );
    assert.equal(code, 0, stderr);
    return stdout.trim();
  };

/** @type {Record<string, () => Promise<string>>} */
const TABLES = {
  exchanges,
  protocols,
  idle,
  isolation,
  bystanders,
  schedulers,
  limits,
  peers: engine('peers', createRequire(import.meta.url).resolve('@octokit/webhooks-examples')),
  scale: engine('scale'),
  operators: engine('operators'),
  rules: engine('rules'),
  bodies: engine('bodies'),
  meter: engine('meter'),
  questions,
  command,
  traces,
  deploys,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TABLES);
assert.ok(
  names.every((name) => name in TABLES),
  `the tables are: ${Object.keys(TABLES).join(' ')}`,
);
for (const name of names) {
  const text = await TABLES[name]();
  console.log(`\n## ${name}\n\n${text}`);
  if (process.env.UPDATE_DOCS) {
    const marked = new RegExp(`(?<=<!-- ${name} -->\n)[^]*?(?=<!-- end -->)`);
    writeFileSync(
      PAGE,
      readFileSync(PAGE, 'utf8').replace(marked, () => `${text}\n`),
    );
    if (name === 'exchanges') copyFileSync('build/cost-by-bindings.svg', 'docs/cost-by-bindings.svg');
  }
}
