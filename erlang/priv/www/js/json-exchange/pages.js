// The two pages of the tab.

import { Exchange, request } from './api.js';
import { h, problem, row, table } from './dom.js';
import { draft } from './draft.js';
import { listing } from './listing.js';
import { tester } from './tester.js';
import { trace } from './trace.js';

/** @param {Node} heading @param {() => Promise<Node[]>} content */
const page = async (heading, content) => [heading, ...(await content().catch((error) => [problem(error.message)]))];

/** The exchanges of the vhost that the UI's header shows. @param {string} tab @param {AbortSignal} signal */
export function listPage(tab, signal) {
  return page(h('h1', {}, 'JSON exchanges'), async () => {
    const path = `exchanges${current_vhost && `/${encodeURIComponent(current_vhost)}`}?disable_stats=true&columns=vhost,name,type`;
    /** @type {{ vhost: string, name: string, type: string }[]} */
    const all = JSON.parse(await request(path, { signal }));
    const rows = all
      .filter(({ type }) => type === 'json')
      .map(({ vhost, name }) =>
        row([vhost], [h('a', { href: `${tab}/${encodeURIComponent(vhost)}/${encodeURIComponent(name)}` }, name)]),
      );
    if (rows.length) return [table(['Virtual host', 'Name'], rows)];
    const where = current_vhost ? `The virtual host ${current_vhost} has` : 'Your virtual hosts have';
    const add = h('a', { href: '#/exchanges' }, 'add an exchange');
    return [
      h(
        'p',
        {},
        `${where} no json exchange. To start, `,
        add,
        ' of the type json, and come back to bind a queue with a filter.',
      ),
    ];
  });
}

/** @param {{ vhost: string, name: string }} which @param {AbortSignal} left */
export function exchangePage(which, left) {
  const heading = h('h1', {}, 'JSON exchange ', h('b', {}, which.name), ' in virtual host ', h('b', {}, which.vhost));
  return page(heading, async () => {
    const exchange = new Exchange(which, left);
    const languages = await exchange.ask('languages');
    const testing = tester(exchange);
    const drafting = draft(exchange, languages, testing);
    const isElsewhere = current_vhost && current_vhost !== which.vhost;
    const notices = isElsewhere
      ? [problem(`The header shows ${current_vhost}, but this page is of ${which.vhost}.`)]
      : [];
    return [...notices, listing(exchange, drafting.edit), testing.element, drafting.element, trace(exchange)];
  });
}
