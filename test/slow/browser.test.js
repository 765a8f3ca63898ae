// The management page in Chromium, from PATH or CHROMIUM. Screenshots go to build/screenshots/.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { chromium } from 'playwright-core';
import { ROOT, run } from '../../harness/process.js';
import { BOUNDED, PLUGIN, SERIES, useBroker, where } from '../support.js';

const executablePath =
  process.env.CHROMIUM ?? (await run(['sh', '-c', 'command -v chromium || command -v chromium-browser'])).stdout.trim();
const skip = !executablePath && !process.env.CI && 'Chromium is not on PATH';

describe('the management page', { ...BOUNDED, skip }, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_management'] });
  let browser;
  before(async () => void (browser = await chromium.launch({ executablePath })));
  after(() => browser?.close());

  async function open(t, exchange, [user, password] = ['guest', 'guest']) {
    const page = await browser.newPage({ viewport: { width: 1200, height: 1120 } });
    const problems = [];
    page
      .on('pageerror', (error) => problems.push(error.message))
      .on('dialog', (dialog) => problems.push(dialog.message()) && dialog.dismiss());
    t.after(() => page.close().then(() => assert.deepEqual(problems, [])));
    await page.goto(`http://127.0.0.1:${on.broker.ports.management}/`);
    await page.fill('[name=username]', user);
    await page.fill('[name=password]', password);
    await page.click('[value=Login]');
    await page.getByRole('link', { name: 'JSON', exact: true }).click();
    await page.getByRole('link', { name: exchange, exact: true }).click();
    await page.waitForSelector('#json-payload');
    const press = async (button, output) => {
      await page.locator(output).evaluate((node) => node.replaceChildren());
      await page.click(button);
      await page.waitForSelector(`${output} > *`);
      return page.innerText(output);
    };
    return {
      page,
      press,
      shoot: (name) => page.screenshot({ path: `${ROOT}/build/screenshots/${name}-${SERIES}.png`, fullPage: true }),
    };
  }

  test('explains a message, marks a fault in a draft, and binds it', async (t) => {
    const { client } = on;
    await client.exchange({}, 'json', 'orders');
    const filters = {
      'eu-orders': { 'customer.region': 'eu' },
      review: { total: { $gt: 100 } },
      gifts: { 'customer.giftwrap': true },
    };
    for (const [queue, filter] of Object.entries(filters))
      await client.channel.bindQueue(await client.queue({}, queue), 'orders', '', where(filter));
    await client.queue({}, 'large');
    const order = '{"total": "120.50", "customer": {"region": "eu", "giftWrap": true}}';
    await client.publish('orders', order);

    const { page, press, shoot } = await open(t, 'orders');
    assert.match(
      await page.innerText('#json-bindings'),
      /eu-orders\s+x-json-filters: \{"customer.region":"eu"\}\s+indexed\s+1\s+0/,
    );
    assert.match(await page.innerText('#json-language'), /^x-json-filters\s+x-json-[^]*x-json-cel/);
    await page.fill('#json-payload', order);
    assert.match(
      await press('#json-explain', '#json-explanation'),
      /1 of 3 bindings match[^]*eu-orders\s+match[^]*try \$asNumber/,
    );

    await page.fill('#json-draft', '{"é": 1, "total": {"$asNumber": {"$gtt": 100}}}');
    assert.match(await press('#json-try', '#json-verdict'), /did you mean \$gt\?/);
    assert.equal(await page.innerText('#json-verdict mark'), '"$gtt"');
    await page.fill('#json-draft', '{"total": {"$asNumber": {"$gtt": 100}}}');
    await press('#json-try', '#json-verdict');
    await shoot('tester');

    await page.fill('#json-draft', '{"total": {"$asNumber": {"$gt": 100}}}');
    assert.match(await press('#json-try', '#json-verdict'), /\(draft\)\s+match/);
    await page.fill('#json-destination', 'large');
    assert.match(await press('#json-bind', '#json-verdict'), /Bound large/);
    await page.waitForSelector('#json-bindings >> text=large');
    await client.publish('orders', order);
    assert.deepEqual(await client.drain('large'), [order]);
  });

  test('shows names, filters and bodies as text', async (t) => {
    const evil = (place) => `"><script>alert('${place}')</script><img src=x onerror=alert('${place}')>`;
    const exchange = await on.client.exchange({}, 'json', evil('exchange'));
    await on.client.channel.bindQueue(
      await on.client.queue({}, evil('queue')),
      exchange,
      '',
      where({ a: evil('filter') }),
    );
    const { page, press, shoot } = await open(t, exchange);
    await page.fill('#json-payload', JSON.stringify({ a: evil('body') }));
    const shown = await press('#json-explain', '#json-explanation');
    for (const place of ['queue', 'filter', 'body']) assert.ok(shown.includes(`<script>alert('${place}')`), shown);
    await page.fill('#json-draft', evil('draft'));
    assert.ok((await press('#json-try', '#json-verdict')).includes(evil('draft')));
    assert.ok((await page.innerText('#json-bindings')).includes(evil('queue')));
    assert.equal(await page.locator('#main script, #main img').count(), 0);
    await shoot('markup');
  });

  test("binds only with the broker's permission", async (t) => {
    const [exchange, queue] = [await on.client.exchange(), await on.client.queue()];
    await on.broker.api('PUT', 'users/viewer', { password: 'pw', tags: 'management' });
    await on.broker.api('PUT', 'permissions/%2F/viewer', { configure: '', write: '', read: '' });
    const { page, press } = await open(t, exchange, ['viewer', 'pw']);
    await page.fill('#json-draft', '[]');
    await page.fill('#json-destination', queue);
    assert.match(await press('#json-bind', '#json-verdict'), /refused/i);
    assert.equal(await on.client.routes(exchange, {}), false);
  });
});
