// Broker CPU per message against the number of bindings, as SVG with logarithmic axes.

import { figure } from './measure.js';

const [LEFT, RIGHT, TOP, BOTTOM] = [70, 520, 50, 290];
/** @type {Record<string, string>} */
const COLOURS = { json: '#e8590c', direct: '#1971c2', topic: '#2f9e44', headers: '#495057', 'x-jms-topic': '#9c36b5' };

/** @param {Record<string, [bindings: number, microseconds: number][]>} series */
export function chart(series) {
  const x = (/** @type {number} */ bindings) => Math.round(LEFT + ((RIGHT - LEFT) * Math.log10(bindings)) / 4);
  const y = (/** @type {number} */ microseconds) =>
    Math.round(BOTTOM - ((BOTTOM - TOP) * Math.log10(microseconds)) / 4.5);
  const parts = [`<text x="${LEFT}" y="26" font-weight="bold">Broker CPU per 1 KB message, in microseconds</text>`];
  for (const power of [1, 10, 100, 1000, 10_000]) {
    parts.push(
      `<path d="M${LEFT} ${y(power)}H${RIGHT}" stroke="#dee2e6"/><text x="${LEFT - 8}" y="${y(power) + 4}" text-anchor="end">${figure(power)}</text>`,
    );
    parts.push(`<text x="${x(power)}" y="${BOTTOM + 20}" text-anchor="middle">${figure(power)}</text>`);
  }
  parts.push(`<text x="${(LEFT + RIGHT) / 2}" y="${BOTTOM + 42}" text-anchor="middle">bindings</text>`);

  let lastLabel = 0;
  const ends = Object.entries(series).map(([type, points]) => ({ type, points, end: points[points.length - 1] }));
  for (const { type, points, end } of ends.sort((a, b) => b.end[1] - a.end[1])) {
    const line = points.map(([bindings, microseconds]) => `${x(bindings)},${y(microseconds)}`).join(' ');
    lastLabel = Math.max(y(end[1]) + 4, lastLabel + 15);
    parts.push(
      `<polyline points="${line}" fill="none" stroke="${COLOURS[type]}" stroke-width="${type === 'json' ? 3 : 1.5}"/>`,
    );
    parts.push(`<text x="${x(end[0]) + 8}" y="${lastLabel}" fill="${COLOURS[type]}">${type} ${figure(end[1])}</text>`);
  }
  const frame =
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 345" width="660" font-family="sans-serif" font-size="13">';
  return `${frame}\n<rect width="660" height="345" fill="white"/>\n${parts.join('\n')}\n</svg>\n`;
}
