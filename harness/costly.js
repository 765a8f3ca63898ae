// Inputs past a limit, and products of sizes that are each allowed. The tests check how each ends;
// the benchmark times them.

import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { where } from './client.js';

/** @param {number} count */
export const zeros = (count) => `[${'0,'.repeat(count - 1)}0]`;

/** `a` and `b` in an order that no DFA can learn. @param {number} length */
export const noise = (length) =>
  Buffer.from(
    createHash('shake128', { outputLength: length })
      .digest()
      .map((byte) => 97 + (byte & 1)),
  ).toString();

/** @template T @param {number} count @param {(n: number) => T} make */
export const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));

/** A zstd frame of `1` and blanks, `length` bytes in all, with a window of 2 to the `windowBits`. @param {number} length */
export function zstdOfBlanks(length, windowBits = 23) {
  const BLOCK = 128 * 1024;
  /** A block of one repeated byte. @param {number} count @param {string} byte @param {boolean} isLast */
  const run = (count, byte, isLast) => {
    const block = Buffer.alloc(4, byte);
    block.writeUIntLE(count * 8 + 2 + Number(isLast), 0, 3);
    return block;
  };
  const whole = Array(Math.floor((length - 1) / BLOCK)).fill(run(BLOCK, ' ', false));
  const head = Buffer.of(0x28, 0xb5, 0x2f, 0xfd, 0, (windowBits - 10) * 8);
  return Buffer.concat([head, run(1, '1', false), ...whole, run((length - 1) % BLOCK, ' ', true)]);
}

/** @typedef {[body: unknown, options?: import('amqplib').Options.Publish]} Message */
/** @type {() => Message} */
const longArray = () => [`{"a":${zeros(8_000_000)}}`];
/** @type {() => Message} */
const longString = () => [{ s: noise(16_000_000) }];
/** @type {() => Message} */
const manyObjects = () => [`{"a":[${'{"b":[0]},'.repeat(1_500_000)}{}]}`];
/** @type {() => Message} */
const small = () => ['[1]'];

/** @type {{ name: string, args: object, message: () => Message, expect: 'refused' | 'miss' | 'fault' }[]} */
export const costly = [
  {
    name: '4,000 ! in JMESPath',
    args: { 'x-json-jmespath': `${'!'.repeat(4000)}a` },
    message: small,
    expect: 'refused',
  },
  { name: '2,000 1+ in CEL', args: { 'x-json-cel': `${'1+'.repeat(2000)}1` }, message: small, expect: 'refused' },
  {
    name: '2,000 Unicode regexes',
    args: where({ $or: many(2000, (n) => ({ s: { $regex: `\\w{9}${n}` } })) }),
    message: small,
    expect: 'refused',
  },
  {
    name: 'a regex of 10,000 classes, ignoring case',
    args: where({ s: { $regex: `(?i)${'\\pL'.repeat(10_000)}` } }),
    message: small,
    expect: 'refused',
  },
  {
    name: '200 regexes that fold all of Unicode',
    args: where({ $or: many(200, (n) => ({ s: { $regex: `(?i)\\p{Any}${n}` } })) }),
    message: small,
    expect: 'refused',
  },
  {
    name: '[@,@][] piped 27 times',
    args: { 'x-json-jmespath': many(27, () => '[@,@][]').join(' | ') },
    message: small,
    expect: 'fault',
  },
  {
    name: 'a body that inflates to 1 GB',
    args: where({ a: 1 }),
    message: () => [Buffer.concat(Array(100).fill(gzipSync(' '.repeat(10_000_000)))), { contentEncoding: 'gzip' }],
    expect: 'fault',
  },
  { name: 'zstd that inflates to 10 GB', args: where({ a: 1 }), message: () => [zstdOfBlanks(1e10)], expect: 'fault' },
  {
    name: '15 MB of control characters',
    args: where({ a: 1 }),
    message: () => [`"${'\u0001'.repeat(15_000_000)}"`],
    expect: 'miss',
  },
  {
    name: 'a pattern whose lists are met by two of 1.5 million objects',
    args: { 'x-json-eventbridge': '{"a":{"b":[0],"c":[0]}}' },
    message: () => [`{"a":[${'{"b":[0]},'.repeat(1_500_000)}{"c":0}]}`],
    expect: 'miss',
  },
  {
    name: '700,000 empty gzip members',
    args: where({ a: 1 }),
    message: () => [Buffer.concat(Array(700_000).fill(gzipSync(''))), { contentEncoding: 'gzip' }],
    expect: 'fault',
  },
  {
    name: '16 MB of 1e999, cut short',
    args: where({ a: 1 }),
    message: () => [`[${'1e999,'.repeat(2_600_000)}`],
    expect: 'fault',
  },
  {
    name: '$in of 10,000 on 8 million elements',
    args: where({ a: { $in: many(10_000, (n) => n + 1) } }),
    message: longArray,
    expect: 'miss',
  },
  {
    name: '$in of 5,000 arrays on 1.5 million',
    args: where({ 'a.b': { $in: many(5000, (n) => [n + 1]) } }),
    message: manyObjects,
    expect: 'miss',
  },
  {
    name: '3,000 tests of 8 million zeros',
    args: where({ $not: { $nor: many(3000, (n) => ({ a: n + 1 })) } }),
    message: longArray,
    expect: 'miss',
  },
  {
    name: '3,000 $mod tests of 2 million numbers',
    args: where({ $or: many(3000, () => ({ a: { $mod: [2, 1] } })) }),
    message: () => [{ a: many(2_000_000, (n) => n * 2) }],
    expect: 'fault',
  },
  {
    name: '3,000 paths through 1.5 million objects',
    args: where({ $or: many(3000, (n) => ({ [`a.k${n}`]: 1 })) }),
    message: manyObjects,
    expect: 'fault',
  },
  {
    name: '500 nested $elemMatch on 1.5 million objects',
    args: where({ $or: many(500, (n) => ({ a: { $elemMatch: { b: { $elemMatch: { $gt: n + 1 } } } } })) }),
    message: manyObjects,
    expect: 'miss',
  },
  {
    name: '500 nested $asJson on 16 MB',
    args: where({ $or: many(500, (n) => ({ s: { $asJson: { s: { $asJson: { a: n + 1 } } } } })) }),
    message: () => [{ s: JSON.stringify({ s: `{"a":${zeros(8_000_000)}}` }) }],
    expect: 'miss',
  },
  {
    name: '500 regexes on a 16 MB string',
    args: where({ $or: many(500, (n) => ({ s: { $regex: `[cd]${n}` } })) }),
    message: longString,
    expect: 'fault',
  },
  {
    name: 'a[ab]{30}[cd] on a 16 MB string',
    args: where({ s: { $regex: 'a[ab]{30}[cd]' } }),
    message: longString,
    expect: 'fault',
  },
  {
    name: '500 $equalsIgnoreCase on a 16 MB string',
    args: where({ $or: many(500, (n) => ({ s: { $equalsIgnoreCase: `${n}` } })) }),
    message: () => [{ s: `é${'a'.repeat(16_000_000)}` }],
    expect: 'miss',
  },
  {
    name: 'JMESPath sorts 8 million elements',
    args: { 'x-json-jmespath': 'sort(a)[0] > `0`' },
    message: longArray,
    expect: 'fault',
  },
  {
    name: 'CEL adds a 60 KB header 225 times',
    args: { 'x-json-cel': `${many(15, () => `(${many(15, () => 'k').join('+')})`).join('+')} == ''` },
    message: () => ['{}', { headers: { k: 'x'.repeat(60_000) } }],
    expect: 'fault',
  },
  {
    name: 'a header 2,000 levels deep',
    args: where({ $headers: { h: { $exists: true } } }),
    message: () => ['{}', { headers: { h: JSON.parse(`${'['.repeat(2000)}1${']'.repeat(2000)}`) } }],
    expect: 'fault',
  },
];
