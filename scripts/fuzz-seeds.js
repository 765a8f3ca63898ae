// Writes the case tables into the given folder, in the form that each fuzz target reads.

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';

const LANGUAGES = [
  'x-json-filters',
  'x-json-jmespath',
  'x-json-jmespath-key',
  'x-json-cel',
  'x-json-eventbridge',
  'x-json-guard',
];

/** @param {string} target @param {number} n @param {(string | Buffer)[]} parts */
function seed(target, n, ...parts) {
  mkdirSync(`${process.argv[2]}/${target}`, { recursive: true });
  writeFileSync(`${process.argv[2]}/${target}/case-${n}`, Buffer.concat(parts.map((part) => Buffer.from(part))));
}

seed('body', -1, '5', Buffer.from('005377c10f04a10161e00402500102a3016245', 'hex'));

/** @type {string[]} */
const recent = [];
for (const [n, line] of readFileSync('test/cases/examples.ndjson', 'utf8').trim().split('\n').entries()) {
  const { args, body = '{}', body_base64, properties = {}, expect } = JSON.parse(line);
  const bytes = body_base64 ? Buffer.from(body_base64, 'base64') : body;
  const format = ['pack', 'cbor', 'utf-16', 'deflate'].findIndex((name) =>
    JSON.stringify(properties).toLowerCase().includes(name),
  );
  seed('body', n, `${format + 1}`, bytes);

  const language = LANGUAGES.findIndex((name) => typeof args[name] === 'string');
  if (language < 0) continue;
  // The byte of 0 is 48, which the targets take modulo 6.
  const filter = `${language}${args[LANGUAGES[language]]}`;
  seed('compile', n, bytes, '\n', filter);
  if (expect !== 'refused') recent.unshift(filter);
  for (const target of ['index', 'meter', 'skim']) seed(target, n, bytes, '\n', recent.slice(0, 8).join('\n'));
}
