// An exchange's bindings, a page at a time, with counters that follow the UI's refresh setting.

import { exactly } from './api.js';
import { Answer, button, h, problem, row, section, table } from './dom.js';
import { asText, destination, warnings } from './verdicts.js';

/**
 * @import { Binding, Exchange, Warning } from './api.js'
 * @typedef {Binding & { status: string, refusal: string | null, warnings: Warning[], matches: number, errors: number,
 *   work_us: number, last_matched_at: string | null, counting_since: string,
 *   last_error: { at: string, cause: string } | null }} Listed
 */

const PAGE_SIZE = 25;
const TYPING_MS = 200;
/** @type {Record<string, string>} */
const COLUMNS = {
  Destination: 'destination',
  Filter: '',
  Matches: 'matches',
  'Last match': 'last_matched_at',
  Errors: 'errors',
  'Work (µs)': 'work_us',
  '': '',
};

/** @param {string} time */
const local = (time) => new Date(time).toLocaleString();

/** The cells that change. @param {Listed} one */
const counters = ({ matches, last_matched_at, counting_since, errors, last_error, work_us }) => [
  matches.toLocaleString(),
  last_matched_at ? local(last_matched_at) : `none since ${local(counting_since)}`,
  errors.toLocaleString() + (last_error ? `\n${local(last_error.at)}: ${last_error.cause}` : ''),
  work_us.toLocaleString(),
];

/** @param {Exchange} exchange @param {(binding: Binding) => void} edit */
export function listing(exchange, edit) {
  const query = { page: 1, sort: 'work_us', sort_reverse: false };
  const search = h('input', {
    type: 'search',
    ariaLabel: 'Search',
    placeholder: 'Search destinations, keys and filters',
  });
  const [position, notices, outcome] = [h('span'), h('div'), new Answer()];
  const [previous, next] = [-1, 1].map((step) =>
    button(step < 0 ? 'Previous' : 'Next', () => load({ page: query.page + step })),
  );
  /** @param {string} sort */
  const sortBy = (sort) => load({ page: 1, sort, sort_reverse: query.sort === sort && !query.sort_reverse });
  const rows = table(
    Object.entries(COLUMNS).map(([title, sort]) => (sort ? button(title, () => sortBy(sort)) : title)),
    [],
  );
  let [loading, timer] = [new AbortController(), 0];
  search.oninput = () => later(TYPING_MS, { page: 1 });

  /** @param {number} milliseconds @param {Partial<typeof query>} [change] */
  function later(milliseconds, change) {
    loading.abort();
    clearTimeout(timer);
    timer = window.setTimeout(() => {
      if (exchange.left.aborted) return;
      // The listing asks every node, so it rests while nobody looks.
      if (!change && (document.hidden || !timer_interval)) later(1000);
      else void load(change);
    }, milliseconds);
  }

  /** @param {Partial<typeof query>} [change] */
  async function load(change) {
    loading.abort();
    clearTimeout(timer);
    const { signal } = (loading = new AbortController());
    const asked = Object.entries({ ...Object.assign(query, change), page_size: PAGE_SIZE, search: search.value });
    try {
      const text = await exchange.text(
        `bindings?${new URLSearchParams(asked.map((pair) => pair.map(String)))}`,
        undefined,
        signal,
      );
      const page = JSON.parse(text);
      if (page.page > page.page_count) return await load({ page: page.page_count });
      show(page, exactly(text).items);
    } catch (error) {
      if (signal.aborted) return;
      notices.replaceChildren(problem(`The bindings could not be refreshed: ${/** @type {Error} */ (error).message}`));
    }
    later(timer_interval ?? 1000);
  }

  /**
   * @param {{ items: Listed[], page: number, page_count: number, filtered_count: number, total_count: number, uncounted_nodes: string[] }} page
   * @param {Binding[]} exact  the same items, with the numbers in their arguments as they are
   */
  function show({ items, page, page_count, filtered_count, total_count, uncounted_nodes }, exact) {
    const found = filtered_count < total_count ? `${filtered_count.toLocaleString()} of ` : '';
    position.textContent = `${found}${total_count.toLocaleString()} bindings, page ${page} of ${page_count}`;
    [previous.disabled, next.disabled, rows.hidden] = [page <= 1, page >= page_count, !items.length];
    notices.replaceChildren(
      ...uncounted_nodes.map((node) => problem(`${node} is down or lacks the plugin, so its counts are left out.`)),
      total_count
        ? ''
        : h('p', {}, 'Nothing is bound yet. Paste a message below, draft a filter, try it, and bind it.'),
    );
    for (const [column, sort] of Object.values(COLUMNS).entries()) {
      const direction = query.sort_reverse === (sort === 'destination') ? 'descending' : 'ascending';
      rows.rows[0].cells[column].ariaSort = sort === query.sort ? direction : null;
    }
    // A row that stays keeps its focus and its selected text.
    const [body] = rows.tBodies;
    const known = new Map([...body.rows].map((line) => [line.dataset.id, line]));
    const lines = items.map((one, n) => known.get(one.id) ?? newRow({ ...one, arguments: exact[n].arguments }));
    items.forEach((one, n) => counters(one).forEach((text, column) => (lines[n].cells[column + 2].textContent = text)));
    if (lines.length !== known.size || lines.some((line, n) => line !== body.rows[n])) body.replaceChildren(...lines);
  }

  /** @param {Listed} one */
  function newRow(one) {
    const filter = [
      ...Object.entries(one.arguments).map(([name, value]) => h('div', {}, `${name}: `, h('code', {}, asText(value)))),
      one.status === 'scanned' && h('div', {}, 'Not indexed: it is tested on every message.'),
      one.refusal && problem(`Invalid: ${one.refusal}`),
      ...warnings(one.warnings),
    ];
    const actions = [button('Edit', () => edit(one)), button('Unbind', () => unbind(one))];
    const line = row(destination(one), [h('div', { className: 'json-filter' }, ...filter)], [], [], [], [], actions);
    line.dataset.id = one.id;
    return line;
  }

  /** @param {Binding} one */
  function unbind({ id, destination }) {
    if (!confirm(`Unbind ${destination} from ${exchange.name} in the virtual host ${exchange.vhost}?`)) return;
    void outcome.show(async () => {
      const { unbound } = await exchange.change({ unbind: [id] });
      return [
        h('p', {}, unbound.length ? `Unbound ${destination}.` : `That binding of ${destination} was gone already.`),
      ];
    });
  }

  void load();
  exchange.addEventListener('change', () => load());
  const controls = h('p', {}, search, previous, next, position);
  return section('Bindings', controls, notices, outcome.element, rows);
}
