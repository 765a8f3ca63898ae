// What becomes of the live messages.

import { Answer, form, h, problem, row, section, table } from './dom.js';

/**
 * @import { Exchange } from './api.js'
 * @typedef {{ heading: string, notes: string[], findings: { count: number, summary: string, example: string | null }[] }} Trace
 */

/** @param {Exchange} exchange */
export function trace(exchange) {
  const [destination, when] = [h('input', { placeholder: 'any' }), h('input', { placeholder: '{"tenant": "t17"}' })];
  const [seconds, answer] = [h('input', { type: 'number', min: '1', value: '10', required: true }), new Answer()];

  /** @param {AbortSignal} signal */
  async function run(signal) {
    const question = { destination: destination.value || undefined, when: when.value.trim() || undefined };
    /** @type {Trace} */
    const { heading, notes, findings } = await exchange.ask(
      'trace',
      { ...question, seconds: seconds.valueAsNumber },
      signal,
    );
    const rows = findings.map(({ count, summary, example }) => row([count.toLocaleString()], [summary], [example]));
    return [
      h('p', {}, `${heading}.`),
      ...notes.map(problem),
      rows.length > 0 && table(['Messages', 'Outcome', 'Such as'], rows),
    ];
  }

  const fields = form(
    { 'At destination': destination, 'Only messages that match': when, Seconds: seconds },
    ['Trace', () => answer.show(run, `Tracing for ${seconds.value} s...`)],
    'Routing is not changed.',
  );
  fields.oninput = () => answer.clear();
  return section('Trace live messages', fields, answer.element);
}
