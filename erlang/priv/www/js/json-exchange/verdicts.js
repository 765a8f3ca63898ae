// How bindings and their verdicts are shown.

import { h, row, table } from './dom.js';

/** @import { Target, Verdict, Warning } from './api.js' */

/** @param {Target} target */
export const destination = ({ destination, destination_type, routing_key }) => [
  h('b', {}, destination),
  h('div', {}, destination_type, routing_key && `, key ${routing_key}`),
];

/** @param {Warning[]} all */
export const warnings = (all) => all.map(({ message }) => h('div', {}, h('b', {}, 'Warning: '), message));

/** The text of an argument, which may have been bound as a table. @param {unknown} value */
export const asText = (value) => (typeof value === 'string' ? value : JSON.stringify(value));

/** @param {(Target & Verdict)[]} verdicts */
export function verdictTable(verdicts) {
  const rows = verdicts.map((one) =>
    row(
      destination(one),
      [h('span', { className: `json-verdict json-${one.verdict}` }, one.verdict)],
      [h('code', {}, one.condition)],
      [one.detail, one.hint && h('b', {}, `; ${one.hint}`), ...warnings(one.warnings)],
    ),
  );
  return table(['Destination', 'Verdict', 'Decided by', 'Why'], rows);
}
