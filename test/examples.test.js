import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { describe, test } from 'node:test';
import { ROOT, run, tool } from '../harness/process.js';
import { BOUNDED, PLUGIN, useBroker } from './support.js';

const webhooks = createRequire(import.meta.url)('@octokit/webhooks-examples').flatMap(({ name, examples }) =>
  examples.map((event) => ({ name, event })),
);
const count = (wanted) => `${webhooks.filter(({ name, event }) => wanted(event, name)).length} events`;

const OUTPUTS = {
  'contacts.js': [
    'nowhere  <- pigeon',
    'email    <- email',
    'phone    <- phone',
    'contact  <- email',
    'contact  <- phone',
  ].map((line) => line.replace(/\w+$/, '{"contactType":"$&"}')),
  'github-webhooks.js': [
    `tags: ${count((event, name) => name === 'push' && event.ref.startsWith('refs/tags/'))}`,
    `bugs: ${count((event, name) => name === 'issues' && event.issue.labels?.some((label) => label.name === 'bug'))}`,
    `reviews: ${count((event) => ['opened', 'ready_for_review'].includes(event.action) && event.pull_request?.draft === false)}`,
    `everything: ${count(() => true)}`,
  ],
  'masstransit-orders.js': ['acme: A1 A2', 'review: A2 B1'],
  'mqtt-thresholds.js': ['overheating: pump', 'low-battery: door'],
  'change-a-filter.js': ['large: 101 102 70'],
  'promote-fields.js': ['eu-urgent: 1 sealed record'],
  'faults.py': ['lab: {"site": "lab", "value": NaN}', "faults: {'site': 'lab'}"],
};

describe('examples', BOUNDED, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_mqtt'] });

  for (const name of readdirSync(`${ROOT}/examples`).filter((file) => /\.(js|py)$/.test(file) && file !== 'scene.js')) {
    test(name, async () => {
      const env = { ...process.env, AMQP_URL: on.broker.url, MQTT_URL: `mqtt://127.0.0.1:${on.broker.ports.mqtt}` };
      const interpreter = name.endsWith('.py') ? `${tool('pika')}/bin/python` : process.execPath;
      const { code, stdout, stderr } = await run([interpreter, `${ROOT}/examples/${name}`], { env });
      assert.deepEqual([code, stdout.trim().split('\n')], [0, OUTPUTS[name]], stderr);
    });
  }
});
