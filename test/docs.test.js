// Runs the manual. In a table, a column headed by an argument holds filters, and each cell that says
// match, miss or refused is checked. Its message is the body that heads its column, or else the
// latest `json body` block, with the latest `json options` and `json subscriber`.

import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, resolve } from 'node:path';
import { describe, test } from 'node:test';
import { JSON_FILTER, ROOT, run } from '../harness/process.js';
import { BOUNDED, PLUGIN, useBroker, where } from './support.js';

const PAGES = readdirSync(`${ROOT}/docs`).filter((name) => name.endsWith('.md'));
const read = (page) => readFileSync(resolve(ROOT, 'docs', page), 'utf8');
const blocks = (page, kind) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${kind}\n([^]*?)^\`\`\``, 'gm'))].map((match) => match[1]);
const cells = (line) =>
  line
    .split(/(?<!\\)\|/)
    .slice(1, -1)
    .map((cell) => cell.trim().replaceAll('\\|', '|'));
const code = (cell) => /^(`+) ?(.*?) ?\1$/.exec(cell)?.[2];

function* examples(page) {
  const sample = { body: '{}', options: '{}', subscriber: '{}' };
  for (const [, kind, block, table] of read(page).matchAll(/^```json (\w+)\n([^]*?)^```|((?:^\|.*\n)+)/gm)) {
    if (kind) sample[kind] = block;
    const [heading = [], , ...rows] = table?.trim().split('\n').map(cells) ?? [];
    const column = heading.findIndex((cell) => code(cell)?.startsWith('x-json-'));
    for (const row of column < 0 ? [] : rows) {
      for (const [n, expect] of row.entries()) {
        const example = {
          ...sample,
          argument: code(heading[column]),
          text: code(row[column]),
          body: code(heading[n]) ?? sample.body,
          expect,
        };
        if (['match', 'miss', 'refused'].includes(expect)) yield example;
      }
    }
  }
}

/** The same document with each array, or else each string, grown to share a megabyte. */
function enlarged(body) {
  const size = 1_000_000 / body.length;
  const grow = (wanted, repeat) =>
    JSON.stringify(JSON.parse(body), (_, value) => (wanted(value) ? repeat(value) : value));
  return [
    grow(Array.isArray, (list) =>
      Array(Math.ceil(size * 6))
        .fill(list)
        .flat(),
    ),
    grow(
      (value) => typeof value === 'string',
      (text) => text.repeat(size * 6),
    ),
  ];
}

describe('the manual', BOUNDED, () => {
  const on = useBroker({
    plugins: [PLUGIN, 'rabbitmq_management', 'rabbitmq_json_signed_filter'],
    config: blocks('operations.md', 'ini').join('\n'),
  });

  for (const page of PAGES.filter(
    (name) => /\| *(match|miss|refused) *\|/.test(read(name)) && name !== 'performance.md',
  )) {
    test(page, async () => {
      const { client } = on;
      const promised = read(page).match(/(?<=\| *)(match|miss|refused)(?= *\|)/g);
      assert.equal([...examples(page)].length, promised.length, 'a table was not recognised');
      for (const { argument, text, body, options, subscriber, expect } of examples(page)) {
        const { destination, labels } = JSON.parse(subscriber);
        const isAudience = argument === 'x-json-audience';
        const [exchange, queue] = [
          await client.exchange({ 'x-json-audiences': isAudience }),
          await client.queue({ 'x-max-length': 1 }, destination),
        ];
        const args = isAudience ? { ...where([]), 'x-json-labels': labels } : { [argument]: text };
        const refusal = await client.refusal((channel) => channel.bindQueue(queue, exchange, '', args));
        const publish = isAudience ? { headers: { [argument]: text } } : JSON.parse(options);
        assert.equal(
          refusal ? 'refused' : (await client.routes(exchange, body, publish)) ? 'match' : 'miss',
          expect,
          `${text} on ${body}`,
        );

        if (!body.includes('\n')) continue;
        const faults = await client.subscribe(exchange, { 'x-json-faults': true });
        for (const large of enlarged(body)) await client.publish(exchange, large, publish);
        assert.equal((await client.channel.deleteQueue(faults)).messageCount, 0, `${text} reached a limit`);
      }
    });
  }

  test('the commands print what it shows', async () => {
    const { client, broker } = on;
    await client.exchange({}, 'json', 'orders');
    for (const [queue, filter] of Object.entries({ eu: { region: 'eu' }, review: { total: { $gt: 100 } } })) {
      await client.channel.bindQueue(await client.queue({}, queue), 'orders', '', where(filter));
    }
    await broker.eval(
      '[rabbit_exchange:delete(X, false, <<>>) || {resource, _, _, Name} = X <- rabbit_json_store:exchanges(), Name =/= <<"orders">>]',
    );
    const programs = [dirname(broker.wrapper('rabbitmqctl')), dirname(JSON_FILTER)];
    const options = {
      cwd: broker.folder,
      env: {
        ...process.env,
        RABBITMQ_MANAGEMENT_URL: broker.managementUrl,
        PATH: [...programs, process.env.PATH].join(delimiter),
      },
    };
    for (const name of ['bindings.yaml', 'cases.yaml'])
      writeFileSync(broker.file(name), blocks('deploying.md', `yaml ${name}`)[0]);
    for (const [, command, shown] of PAGES.flatMap((page) => blocks(page, 'console'))
      .join('')
      .matchAll(/^\$ (.*)\n((?:[^$].*\n)*)/gm)) {
      assert.equal((await run(['sh', '-c', `(${command}) 2>&1`], options)).stdout.trim(), shown.trim(), command);
    }
  });

  test('its probe passes, and is the one of the Kubernetes example', async () => {
    const [, probe] = /rabbitmqctl eval ('.*')/.exec(read('installing.md'));
    assert.ok(read('../examples/kubernetes/cluster.yaml').includes(probe));
    assert.equal(await on.broker.ctl('eval', probe.slice(1, -1)), 'ok');
  });

  test('its links lead somewhere', () => {
    for (const page of [...PAGES, '../README.md', '../CHANGELOG.md', '../CONTRIBUTING.md', '../examples/README.md']) {
      for (const [link, file, anchor] of read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)) {
        const target = resolve(ROOT, 'docs', file ? `${dirname(page)}/${file}` : page);
        assert.ok(existsSync(target), `${page}: ${link}`);
        const anchors = () =>
          [...read(target).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
            title
              .toLowerCase()
              .replace(/[^\w ]/g, '')
              .replaceAll(' ', '-'),
          );
        assert.ok(!anchor || anchors().includes(anchor), `${page}: ${link}`);
      }
    }
  });
});
