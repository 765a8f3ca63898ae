// The manual's alert rules, on a made-up day of traffic and then an hour of something else.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { ROOT, run, scratchFolder } from '../harness/process.js';
import { hasPromtool } from './support.js';

const [, RULES] = /^```yaml\n([^]*?)^```/m.exec(readFileSync(`${ROOT}/docs/monitoring.md`, 'utf8'));
const ALERTS = [...RULES.matchAll(/alert: (\w+)/g)].map(([, name]) => name);
const COUNTERS = {
  ...Object.fromEntries(
    ['routed', 'selected', 'unmatched', 'unreadable', 'empty'].map((name) => [name, `${name}_messages_total`]),
  ),
  errors: 'filter_errors_total',
  failures: 'filter_failures_total',
};
const DAY = 1440;

// Each counter's growth in a minute.
const AUDITED = { routed: 100, selected: 60 };
const PLAIN = { routed: 60, selected: 60, unmatched: 40 };
const SCENES = [
  ['a changed schema, beside an audit queue', AUDITED, { routed: 100 }, ['JsonNothingMatches']],
  ['a changed schema', PLAIN, { unmatched: 100 }, ['JsonNothingMatches']],
  ['some cut bodies', AUDITED, { ...AUDITED, unreadable: 1 }, ['JsonBodiesUnreadable']],
  ['a filter at its limit', AUDITED, { ...AUDITED, errors: 1, failures: 1 }, ['JsonFiltersFailing']],
  ["a quiet hour with one tenant's misses", PLAIN, { unmatched: 5 }, []],
  ['an exchange where matches are rare', { routed: 100, selected: 0.01 }, { routed: 100 }, []],
  ['a missing header in CEL', AUDITED, { ...AUDITED, errors: 40 }, []],
  ['an hour of tombstones', PLAIN, { unmatched: 500, empty: 500 }, []],
  ['a node without the plugin', PLAIN, undefined, ['JsonPluginMissing']],
];

describe('the alerts', { skip: !hasPromtool && 'promtool is not on PATH' }, () => {
  const folder = scratchFolder().path;
  writeFileSync(`${folder}/rules.yml`, RULES);

  for (const [name, usual, then, firing] of SCENES) {
    test(`${name}: ${firing[0] ?? 'none'}`, async () => {
      const series = (metric, before = 0, after = 0) => ({
        series: `rabbitmq_json_exchange_${metric}{instance="a"}`,
        values: `0+${before}x${DAY - 1} ${then ? `${before * DAY}+${after}x60` : ''}`,
      });
      const input_series = [
        ...Object.entries(COUNTERS).map(([counter, metric]) => series(metric, usual[counter], then?.[counter])),
        series('jobs'),
        { series: 'rabbitmq_identity_info{instance="a"}', values: `1x${DAY + 60}` },
      ];
      const alert_rule_test = ALERTS.map((alertname) => ({
        ...{ alertname, eval_time: `${DAY + 60}m` },
        exp_alerts: firing.includes(alertname) ? [{ exp_labels: { instance: 'a' } }] : [],
      }));
      writeFileSync(
        `${folder}/test.yml`,
        JSON.stringify({ rule_files: ['rules.yml'], tests: [{ interval: '1m', input_series, alert_rule_test }] }),
      );
      const { code, stdout, stderr } = await run(['promtool', 'test', 'rules', 'test.yml'], { cwd: folder });
      assert.equal(code, 0, stdout + stderr);
    });
  }
});
