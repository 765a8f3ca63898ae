// The management page in Chromium, from PATH or CHROMIUM. Screenshots go to build/screenshots/.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { chromium } from 'playwright-core';
import { Broker } from '../../harness/broker.js';
import { ROOT, run } from '../../harness/process.js';
import { BOUNDED, Client, PLUGIN, SERIES, eventually, inParallel, rule, where, withClient } from '../support.js';

const executablePath =
  process.env.CHROMIUM ?? (await run(['sh', '-c', 'command -v chromium || command -v chromium-browser'])).stdout.trim();
const skip = !executablePath && !process.env.CI && 'Chromium is not on PATH';
const PREFIX = '/rabbit';

/** In the page: the texts whose contrast is below what WCAG asks for. */
function faintTexts(root) {
  const { getComputedStyle } = root.ownerDocument.defaultView;
  const numbers = (text) => text.match(/[\d.]+/g).map(Number);
  const colour = (element, property) => numbers(getComputedStyle(element)[property]);
  const behind = (element) => {
    const own = element ? colour(element, 'backgroundColor') : [255, 255, 255];
    return own[3] === 0 ? behind(element.parentElement) : own;
  };
  const light = (rgb) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, share, n) => sum + share * ((rgb[n] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
  const isFaint = (element) =>
    Math.abs(Math.log(light(colour(element, 'color')) / light(behind(element)))) < Math.log(4.5);
  const hasText = (element) => [...element.childNodes].some((node) => node.data?.trim());
  return [...root.querySelectorAll(':not(option, :disabled)')]
    .filter(hasText)
    .filter(isFaint)
    .map((element) => element.textContent);
}

describe('the management page, under a path prefix', { ...BOUNDED, skip }, () => {
  let [nodes, browser, client] = [[]];
  before(async () => {
    nodes = await Broker.cluster(2, {
      plugins: [PLUGIN, 'rabbitmq_management'],
      config: `management.path_prefix = ${PREFIX}`,
    });
    [browser, client] = [await chromium.launch({ executablePath }), await Client.connect(nodes[0])];
    await nodes[0].ctl('add_vhost', 'other');
    await nodes[0].ctl('set_permissions', '-p', 'other', 'guest', '.*', '.*', '.*');
    await nodes[0].ctl('add_user', 'viewer', 'pw');
    await nodes[0].ctl('set_user_tags', 'viewer', 'management');
    await nodes[0].ctl('set_permissions', 'viewer', '', '', '');
  });
  after(() =>
    Promise.all([browser?.close(), client?.close()]).then(() => Promise.all(nodes.map((node) => node.destroy()))),
  );

  async function open(t, exchange, { login = ['guest', 'guest'], node = nodes[0] } = {}) {
    const page = await browser.newPage({ viewport: { width: 1200, height: 900 } });
    const problems = [];
    page
      .on('pageerror', (error) => problems.push(error.message))
      .on('dialog', (dialog) =>
        dialog.type() === 'confirm' ? dialog.accept() : problems.push(dialog.message()) && dialog.dismiss(),
      );
    t.after(() => page.close().then(() => assert.deepEqual(problems, [])));
    await page.goto(`http://127.0.0.1:${node.ports.management}${PREFIX}/`);
    await page.fill('[name=username]', login[0]);
    await page.fill('[name=password]', login[1]);
    await page.click('[value=Login]');
    const visit = async (name) => {
      await page.getByRole('link', { name: 'JSON', exact: true }).click();
      await page.getByRole('link', { name, exact: true }).click();
      await page.getByText(/bindings, page/).waitFor();
    };
    await visit(exchange);
    const region = (name) => page.getByRole('region', { name, exact: true });
    const field = (label) => page.getByLabel(label, { exact: true });
    const fill = async (fields) => {
      for (const [label, value] of Object.entries(fields))
        await field(label)[/encoding|^Argument/.test(label) ? 'selectOption' : 'fill'](value);
    };
    const click = (name, within = page) => within.getByRole('button', { name, exact: true }).click();
    const answers = async (name) => (await region(name).locator('.json-answer').allInnerTexts()).join('');
    /** Presses a button, and returns the answer in its section. */
    const press = async (name, section) => {
      await click(name);
      await region(section).locator('[aria-busy]').waitFor({ state: 'detached' });
      return answers(section);
    };
    return {
      ...{ page, visit, region, field, fill, click, answers },
      explain: () => press('Explain', 'Test a message'),
      draft: (name = 'Try on the message') => press(name, 'Draft a binding'),
      trace: () => press('Trace', 'Trace live messages'),
      lists: (pattern) => eventually(async () => assert.match(await region('Bindings').innerText(), pattern), 60_000),
      async shoot(name) {
        await page.mouse.move(0, 0);
        await page.evaluate('scrollTo(0, 0)');
        for (const colorScheme of ['dark', 'light']) {
          await page.emulateMedia({ colorScheme });
          await eventually(async () => assert.deepEqual(await page.locator('#json-exchange').evaluate(faintTexts), []));
          await page.screenshot({
            path: `${ROOT}/build/screenshots/${name}-${colorScheme}-${SERIES}.png`,
            fullPage: true,
          });
        }
      },
    };
  }

  /** Holds back the answers to a call until the returned function is called. */
  async function delay(page, call) {
    const { promise, resolve } = Promise.withResolvers();
    await page.route(`**/${call}`, (route) => promise.then(() => route.continue()));
    return resolve;
  }

  test('explains, marks a mistake, binds, replaces, unbinds and traces', async (t) => {
    await client.exchange({}, 'json', 'orders');
    const filters = {
      'eu-orders': { 'customer.region': 'eu' },
      review: { total: { $gt: 100 } },
      ada: { 'customer.name': 'Ada Lovelace' },
    };
    for (const [queue, filter] of Object.entries(filters))
      await client.channel.bindQueue(await client.queue({}, queue), 'orders', queue, where(filter));
    await client.queue({}, 'large');
    const order = '{"total": "120.50", "customer": {"region": "eu", "name": "Ada  Lovelace"}}';
    await client.publish('orders', order);

    const ui = await open(t, 'orders');
    assert.equal(await ui.page.innerText('#main h1'), 'JSON exchange orders in virtual host /');
    await ui.lists(/eu-orders\s+queue, key eu-orders\s+x-json-filters: \{"customer.region":"eu"\}\s+1\s/);
    await ui.fill({ Payload: order, Filter: `{"é": "${'x'.repeat(5000)}", "total": {"$gtt": 100}}` });
    assert.match(await ui.draft(), /did you mean \$gt\?/);
    assert.equal(await ui.page.innerText('mark'), '"$gtt"');
    assert.ok((await ui.page.locator('mark').boundingBox()).x < 1200);

    await ui.fill({ Filter: '{"total": {"$gt": 1000}}', Destination: 'large' });
    assert.equal(await ui.answers('Draft a binding'), '');
    await ui.field('Destination').press('Enter');
    await eventually(async () => assert.match(await ui.answers('Draft a binding'), /large\s+queue\s+miss/));
    assert.match(await ui.draft('Bind'), /Bound large in the virtual host \//);
    await ui.click('Edit', ui.region('Bindings').getByRole('row', { name: /^large/ }));
    assert.equal(await ui.field('Filter').inputValue(), '{"total": {"$gt": 1000}}');
    await ui.fill({ Filter: '{"total": {"$asNumber": {"$gt": 100, "$lt": 200}}}' });
    assert.match(await ui.draft('Replace'), /Replaced the binding of large/);
    for (const body of [order, { total: 2000 }]) await client.publish('orders', body);
    assert.deepEqual(await client.drain('large'), [order]);

    assert.match(await ui.explain(), /2 of 4 bindings match[^]*try \$asNumber[^]*found the string "Ada {2}Lovelace"/);
    await ui.fill({ 'At destination': 'review', Seconds: '2' });
    const publishing = setInterval(() => client.publish('orders', order), 100);
    assert.match(
      await ui.trace().finally(() => clearInterval(publishing)),
      /on 2 nodes[^]*missed on total: a string, not a number/,
    );
    await ui.fill({ Filter: '{"total": {"$asNumber": {"$gtt": 100}}}' });
    await ui.draft();
    await ui.shoot('tester');

    await ui.click('Unbind', ui.region('Bindings').getByRole('row', { name: /^large/ }));
    await ui.lists(/3 bindings[^]*Unbound large/);
    await client.drain('large');
    await client.publish('orders', order);
    assert.deepEqual(await client.drain('large'), []);
  });

  test('its verdicts are those of a real publish', async (t) => {
    const exchange = await client.exchange({ 'x-json-audiences': true });
    const bindings = {
      exact: where('{"$headers": {"id": 1234567890123456789}}'),
      rounded: where('{"$headers": {"id": 1234567890123456800}}'),
      double: { 'x-json-cel': 'n / 4.0 == 2.5' },
      integer: { 'x-json-cel': 'n / 4 == 2' },
      blind: where({ $headers: { BCC: { $exists: true } } }),
      body: where({ a: 1 }),
    };
    for (const [queue, args] of Object.entries(bindings))
      await client.channel.bindQueue(await client.queue({}, queue), exchange, '', args);
    const ui = await open(t, exchange);
    const audience = { 'x-json-audience': '{"destination": "body"}' };
    const blank = { Payload: '{}', 'Payload encoding': 'string', Headers: '', Properties: '' };
    for (const [fields, body, headers, expected] of [
      [
        { Headers: '{"id": 1234567890123456789}' },
        '{}',
        { id: { '!': 'long', value: 1234567890123456789n } },
        ['exact'],
      ],
      [{ Headers: '{"n": 10.0}' }, '{}', { n: { '!': 'double', value: 10 } }, ['double']],
      [{ Properties: '{"headers": {"n": 10}}', Headers: '{"BCC": ["k"]}' }, '{}', { n: 10, BCC: ['k'] }, ['integer']],
      [
        { Payload: gzipSync('{"a":1}').toString('base64'), 'Payload encoding': 'base64' },
        gzipSync('{"a":1}'),
        {},
        ['body'],
      ],
      [{ Payload: '{"a":', Headers: '{"n": 10}' }, '{"a":', { n: 10 }, ['integer']],
      [
        { Payload: '{"a":1}', Headers: JSON.stringify({ n: 10, ...audience }) },
        '{"a":1}',
        { n: 10, ...audience },
        ['body'],
      ],
    ]) {
      await client.publish(exchange, body, { headers });
      const got = [];
      for (const queue of Object.keys(bindings)) if ((await client.drain(queue)).length) got.push(queue);
      await ui.fill({ ...blank, ...fields });
      const shown = [...(await ui.explain()).matchAll(/(\w+)\s+queue\s+match/g)].map(([, queue]) => queue);
      assert.deepEqual(shown, got, JSON.stringify(fields));
      assert.ok(
        expected.every((queue) => got.includes(queue)),
        String(got),
      );
      if (body === '{"a":') await ui.shoot('unknown');
    }
    for (const [destination, verdict] of Object.entries({ body: 'match', exact: 'miss' })) {
      await ui.fill({ Filter: '[]', Destination: destination });
      assert.match(await ui.draft(), new RegExp(`queue\\s+${verdict}`));
    }
  });

  test('an edit keeps the digits of a table, and does not compete with its old form', async (t) => {
    const exchange = await client.exchange();
    const id = { '!': 'long', value: 1234567890123456789n };
    await client.subscribe(exchange, { ...rule(5, []), 'x-json-filters': { id } });
    const ui = await open(t, exchange);
    await ui.click('Edit');
    await ui.fill({ Payload: '{"id": 1234567890123456789}', 'Other arguments': '{"x-json-priority": 1}' });
    assert.match(await ui.draft(), /queue\s+match/);
    await ui.draft('Replace');
    await ui.lists(/1 bindings[^]*\{"id":1234567890123456789\}\s+x-json-priority: 1/);
  });

  test('a slow answer lands neither on what was typed since, nor on another page', async (t) => {
    const [first, second, queue] = [await client.exchange(), await client.exchange(), await client.queue()];
    const ui = await open(t, first);
    await ui.lists(/Nothing is bound yet/);
    const release = await delay(ui.page, 'explain');
    await ui.fill({ Payload: '{}', Filter: '{"n": 1}', Destination: queue });
    await ui.click('Explain');
    await ui.click('Bind');
    await ui.fill({ Filter: '{"n": 2}' });
    release();
    await ui.lists(/\{"n": 1\}/);
    assert.deepEqual([await client.routes(first, { n: 1 }), await client.routes(first, { n: 2 })], [true, false]);

    const releaseAgain = await delay(ui.page, 'explain');
    await ui.click('Explain');
    await ui.visit(second);
    releaseAgain();
    await ui.fill({ Payload: '{}', Filter: '[]' });
    await ui.draft();
    assert.equal(await ui.answers('Test a message'), '');

    await ui.page.selectOption('#show-vhost', 'other');
    await ui.page.getByText('The virtual host other has no json exchange. To start,').waitFor();
    await withClient(nodes[0], (other) => other.exchange({}, 'json', first), 'other');
    await ui.page.selectOption('#show-vhost', '');
    await eventually(async () =>
      assert.equal(await ui.page.getByRole('link', { name: first, exact: true }).count(), 2),
    );
  });

  test('searches, sorts and pages 2,000 bindings, and refreshes around what is typed', async (t) => {
    const [exchange, queue] = [await client.exchange(), await client.queue({ 'x-max-length': 1 })];
    await inParallel(client, 2000, (channel, n) =>
      channel.bindQueue(queue, exchange, `k${n}`, where({ tenant: `t${n}` })),
    );
    await client.publish(exchange, { tenant: 't1999' });
    const ui = await open(t, exchange);
    await ui.lists(/2,000 bindings, page 1 of 80/);
    await ui.click('Next');
    await ui.lists(/page 2 of 80/);
    await ui.click('Matches');
    await ui.lists(/page 1 of 80[^]*Work \(µs\)\s+\w+\s+queue, key k1999\s/);
    await ui.shoot('many');
    await ui.fill({ Search: '"t123', Payload: '{"typed": ' });
    await ui.lists(/11 of 2,000 bindings/);
    await client.publish(exchange, { tenant: 't1234' });
    await ui.lists(/Work \(µs\)\s+\w+\s+queue, key k1234\s+x-json-filters: \S+\s+1\s/);
    assert.equal(await ui.page.locator(':focus').inputValue(), '{"typed": ');
    await client.channel.deleteExchange(exchange);
  });

  test('shows names, filters and bodies as text', async (t) => {
    const evil = (place) => `"><script>alert('${place}')</script><img src=x onerror=alert('${place}')>`;
    const exchange = await client.exchange({}, 'json', evil('exchange'));
    await client.channel.bindQueue(
      await client.queue({}, evil('queue')),
      exchange,
      evil('key'),
      where({ a: evil('filter') }),
    );
    const ui = await open(t, exchange);
    await ui.fill({ Payload: JSON.stringify({ a: evil('body') }), Filter: `<script>alert('draft')</script>` });
    const shown = (await ui.explain()) + (await ui.draft());
    for (const place of ['queue', 'key', 'filter', 'body', 'draft'])
      assert.ok(shown.includes(`<script>alert('${place}')`), shown);
    assert.equal(await ui.page.locator('#main script, #main img').count(), 0);
  });

  test('a user without rights can look, and neither bind, unbind nor trace', async (t) => {
    const exchange = await client.exchange();
    const queue = await client.subscribe(exchange, where({ n: 1 }));
    const ui = await open(t, exchange, { login: ['viewer', 'pw'] });
    await ui.fill({ Filter: '[]', Destination: queue });
    const refused = /access refused: user 'viewer' has no read permission/;
    assert.match(await ui.draft('Bind'), refused);
    assert.match(await ui.trace(), refused);
    await ui.click('Unbind');
    await ui.lists(refused);
    assert.deepEqual([await client.routes(exchange, { n: 1 }), await client.routes(exchange, {})], [true, false]);
  });

  test('says when a node is down, another or its own', async (t) => {
    const exchange = await client.exchange();
    await client.subscribe(exchange, where([]));
    const [survivor, victim] = [await open(t, exchange), await open(t, exchange, { node: nodes[1] })];
    await nodes[1].stop('SIGKILL');
    await survivor.lists(/node1@localhost is down/);
    await victim.lists(/The broker did not answer/);
    assert.match(await victim.explain(), /The broker did not answer/);
    await survivor.shoot('down');
  });
});
