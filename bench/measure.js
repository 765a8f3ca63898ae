// Figures, and their tables.

import { readFileSync, readdirSync } from 'node:fs';
import { Broker } from '../harness/broker.js';
import { Client } from '../harness/client.js';

/** @param {number} count */
export const range = (count) => Array.from({ length: count }, (_, n) => n);

/** @param {number[]} samples @param {number} share */
export const quantile = (samples, share) => samples.toSorted((a, b) => a - b)[Math.floor((samples.length - 1) * share)];

/** @param {number[]} samples */
export const median = (samples) => quantile(samples, 0.5);

/** Three significant digits. @param {number} value */
export const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en');

/** The median of round-by-round ratios, with the middle half of them. @param {number[]} ours @param {number[]} theirs */
export function ratio(ours, theirs) {
  const ratios = ours.map((sample, round) => sample / theirs[round]);
  return `${figure(median(ratios))} (${figure(quantile(ratios, 0.25))}-${figure(quantile(ratios, 0.75))})`;
}

/** @param {string[]} columns @param {(string | number)[][]} rows */
export const table = (columns, rows) =>
  [
    `| ${columns.join(' | ')} |`,
    `|${'---|'.repeat(columns.length)}`,
    ...rows.map((row) => `| ${row.join(' | ')} |`),
  ].join('\n');

/** Milliseconds. @param {() => Promise<unknown>} job */
export async function elapsed(job) {
  const start = performance.now();
  await job();
  return performance.now() - start;
}

/** Microseconds of CPU that all the broker's threads spend during `job`. @param {Broker} broker @param {() => Promise<unknown>} job */
export async function cpu({ pid }, job) {
  const now = () =>
    readdirSync(`/proc/${pid}/task`).reduce(
      (sum, task) => sum + parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8')),
      0,
    );
  const start = now();
  await job();
  return (now() - start) / 1000;
}

/**
 * Runs `job` against a broker whose idle schedulers sleep, so that its CPU time is work.
 * @template T
 * @param {string[]} plugins
 * @param {(broker: Broker, client: Client) => Promise<T>} job
 * @param {import('../harness/broker.js').Options} [options]
 */
export async function onBroker(plugins, job, options = {}) {
  const broker = await Broker.start({
    ...options,
    plugins: ['rabbitmq_json_exchange', ...plugins],
    flags: `+sbwt none +sbwtdcpu none +sbwtdio none ${options.flags ?? ''}`,
  });
  const client = await Client.connect(broker);
  try {
    return await job(broker, client);
  } finally {
    await client.close();
    await broker.destroy();
  }
}
