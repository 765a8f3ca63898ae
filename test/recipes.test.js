// Runs each recipe of the manual, and publishes the rows of its table.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { ROOT, run, tool } from '../harness/process.js';
import { BOUNDED, PLUGIN, eventually, useBroker } from './support.js';

const [preamble, ...sections] = readFileSync(`${ROOT}/docs/recipes.md`, 'utf8').split(/^## /m);
const block = (text, kind) => new RegExp(`^\`\`\`${kind}\n([^]*?)^\`\`\``, 'm').exec(text)?.[1];
const quoted = (cell) => [...cell.matchAll(/`(.*?)`/g)].map(([, text]) => text);
const recipe = (title) => sections.find((section) => section.startsWith(title));

describe('the recipes', BOUNDED, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_management'] });
  const env = () => ({ ...process.env, AMQP_URL: on.broker.url });
  const runAsModule = async (code) => {
    const program = block(preamble, 'js')
      .replace(/\/\/ The recipe goes here.*/, () => code)
      .replaceAll(/^\/\/ .*\n/gm, '');
    const outcome = await run([process.execPath, '--input-type=module'], { cwd: ROOT, env: env() }, program);
    assert.equal(outcome.code, 0, outcome.stderr);
    return outcome.stdout;
  };
  async function reached(exchange, body, options) {
    await on.client.publish(exchange, body, options);
    const bound = await on.broker.api('GET', `exchanges/%2F/${exchange}/bindings/source`);
    const queues = [...new Set(bound.body.map(({ destination }) => destination))];
    const counts = await Array.fromAsync(queues, async (queue) => (await on.client.drain(queue)).length);
    return queues.filter((_, n) => counts[n]).sort();
  }

  for (const section of sections.filter((text) => block(text, 'js'))) {
    test(section.split('\n')[0], async () => {
      const code = block(section, 'js');
      await runAsModule(code);
      const rows = section.match(/^\| .*/gm).slice(1);
      assert.ok(rows.length >= 3);
      for (const cells of rows.map((row) => row.split('|').slice(1, -1).map(quoted))) {
        const [[body = ''], options, queues] = [
          cells[0],
          cells.length > 2 ? JSON.parse(cells[1][0]) : {},
          cells.at(-1),
        ];
        assert.deepEqual(await reached(/assertExchange\('(.*?)'/.exec(code)[1], body, options), queues.sort(), body);
      }
    });
  }

  test("no text gets a tenant another's messages", async () => {
    const hostile = {
      'x-json-filters': [
        '[]',
        '{"tenant": "acme"}',
        '{"$or": [{"tenant": "acme"}, {"n": 1}]}',
        '{"n": 1}], [{"n": 1}',
        '{"$not": {"tenant": "evil"}}',
        '{"n": 1}, "x-json-guard": "[]"',
      ],
      'x-json-eventbridge': ['{"$or": [{"tenant": ["acme"]}, {"n": [1]}]}', '{"tenant": [{"prefix": ""}]}'],
      'x-json-jmespath': ['absent || tenant', '@', 'n) || (n', 'absent | `true`', "' || n || '"],
      'x-json-cel': ['true', 'false || true // &&', 'true) || (true', 'false ? false : true'],
      'x-json-guard': ['[]'],
      'x-json-priority': ['99'],
    };
    const attempts = Object.entries(hostile).flatMap(([language, texts]) => texts.map((text) => [language, text]));
    const outcomes = await runAsModule(`${block(recipe('Tenants'), 'js')}
      for (const attempt of ${JSON.stringify(attempts)}) console.log(await subscribe('evil', ...attempt).then(() => 'bound', () => 'refused'));`);
    assert.equal(outcomes.match(/bound/g).length, 13);
    for (const body of [
      { tenant: 'acme', n: 1 },
      { n: 1 },
      [{ tenant: 'evil' }, { tenant: 'acme' }],
      '{"tenant": "evil", "tenant": "acme"}',
      '{"tenant": "evil"',
      '',
    ])
      assert.deepEqual(await reached('hooks', body), [], JSON.stringify(body));
    assert.deepEqual(await reached('hooks', { tenant: 'evil' }), ['hooks.evil']);
  });

  test('Celery', async () => {
    const { code, stderr } = await run([`${tool('celery')}/bin/python`, '-c', block(recipe('Celery'), 'python')], {
      env: env(),
    });
    assert.equal(code, 0, stderr);
    await eventually(async () => assert.match(String(await on.client.drain('north')), /"region": "north"/));
    assert.deepEqual(await on.client.drain('south'), []);
  });
});
