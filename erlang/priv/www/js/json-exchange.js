// The page of the json exchange in the management UI. Whatever users wrote reaches the page
// through fmt_escape_html in the templates, or as a text node here.

(function () {
  'use strict';

  /**
   * @typedef {{ verdict: string, condition: string, detail: string, hint: string | null, warnings: { message: string }[] }} Reason
   * @typedef {{ argument: string, place?: string, offset?: number | null, cause: string, hint?: string }} Refusal
   */

  const PAGE = '#/json-exchange';
  NAVIGATION.JSON = [PAGE, 'management'];

  dispatcher_add((sammy) => {
    sammy.get(PAGE, () =>
      render({ exchanges: { path: '/exchanges', options: { vhost: true } } }, 'json-exchanges', PAGE),
    );
    sammy.get(`${PAGE}/:vhost/:name`, function () {
      const id = `${esc(this.params.vhost)}/${esc(this.params.name)}`;
      const ours = `/json-exchange/${id}`;
      render(
        { exchange: `/exchanges/${id}`, bindings: `${ours}/bindings`, languages: `${ours}/languages` },
        'json-exchange',
        PAGE,
      );
    });
  });

  /** @param {string} name */
  const field = (name) => /** @type {HTMLInputElement} */ (document.getElementById(`json-${name}`));

  /** @param {string} tag @param {(Node | string)[]} children */
  function element(tag, children, className = '') {
    const node = Object.assign(document.createElement(tag), { className });
    node.append(...children);
    return node;
  }

  /** @param {string} path @param {object} body */
  async function post(path, body) {
    const response = await fetch(`api/${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', authorization: authorization_header() },
      body: JSON.stringify(body),
    });
    const answer = JSON.parse((await response.text()) || '{}');
    if (!response.ok) throw new Error(typeof answer.reason === 'string' ? answer.reason : response.statusText);
    return answer;
  }

  /** @param {string} name */
  function object(name) {
    try {
      return JSON.parse(field(name).value.trim() || '{}');
    } catch {
      throw new Error(`The ${name} must be a JSON object.`);
    }
  }

  /** @param {object} question */
  function explain(question) {
    return post(`json-exchange/${esc(field('vhost').value)}/${esc(field('exchange').value)}/explain`, {
      payload: field('payload').value,
      routing_key: field('key').value,
      properties: { ...object('properties'), headers: object('headers') },
      ...question,
    });
  }

  const draft = () => ({ [field('language').value]: field('draft').value });

  /** @param {(Reason & { destination: string })[]} rows */
  function table(rows) {
    /** @type {Record<string, string>} */
    const colours = { match: 'status-green', unknown: 'status-yellow', miss: 'status-grey' };
    const heading = element(
      'tr',
      ['Destination', 'Verdict', 'Decided by', 'Why'].map((title) => element('th', [title])),
    );
    const lines = rows.map((row, position) => {
      const cells = [
        [row.destination],
        [element('div', [row.verdict], colours[row.verdict])],
        [element('code', [row.condition])],
        [
          ...(row.hint ? [`${row.detail}; `, element('b', [row.hint])] : [row.detail]),
          ...row.warnings.map(({ message }) => element('p', [`Warning: ${message}`])),
        ],
      ];
      return element(
        'tr',
        cells.map((cell) => element('td', cell)),
        position % 2 ? 'alt2' : 'alt1',
      );
    });
    return element('table', [element('thead', [heading]), element('tbody', lines)], 'list');
  }

  /** The refusal, and the draft with the fault marked. @param {Refusal} refusal */
  function marked(refusal) {
    const message = element('p', [[refusal.cause, refusal.hint].filter(Boolean).join('; ')], 'warning');
    if (typeof refusal.offset !== 'number') return [message];
    const text = field('draft').value;
    const start = new TextDecoder().decode(new TextEncoder().encode(text).subarray(0, refusal.offset)).length;
    const fault = /^(?:"(?:[^"\\]|\\.)*"|[\w$]+|[^])/u.exec(text.slice(start))?.[0] ?? '';
    return [
      message,
      element('pre', [text.slice(0, start), element('mark', [fault || ' ']), text.slice(start + fault.length)]),
    ];
  }

  /** The listing is not on the UI's timer, as it asks every node for every binding. */
  function refreshListing() {
    with_update((html) => {
      const fresh = new DOMParser().parseFromString(html, 'text/html').getElementById('json-listing');
      field('listing')?.replaceChildren(...(fresh?.childNodes ?? []));
    });
  }

  /** @type {Record<string, { output: string, act: () => Promise<Node[]> }>} */
  const buttons = {
    'json-explain': {
      output: 'explanation',
      async act() {
        const only = field('only').value;
        const { bindings, matched, omitted, note } = await explain(only ? { destination: only } : {});
        if (note) return [element('p', [note], 'warning')];
        const cut = omitted ? ` ${omitted} are not shown: name a destination to see its bindings.` : '';
        return [element('p', [`${matched} of ${bindings.length + omitted} bindings match.${cut}`]), table(bindings)];
      },
    },
    'json-try': {
      output: 'verdict',
      async act() {
        const answer = (await explain({ draft: draft() })).draft;
        return answer.refusal ? marked(answer.refusal) : [table([{ ...answer, destination: '(draft)' }])];
      },
    },
    'json-bind': {
      output: 'verdict',
      async act() {
        const { refusal } = (await explain({ draft: draft() })).draft;
        if (refusal) return marked(refusal);
        if (!field('destination').value) throw new Error('Name the queue or exchange to bind.');
        const ends = `e/${esc(field('exchange').value)}/${field('kind').value}/${esc(field('destination').value)}`;
        await post(`bindings/${esc(field('vhost').value)}/${ends}`, { routing_key: '', arguments: draft() });
        refreshListing();
        return [element('p', [`Bound ${field('destination').value}.`])];
      },
    },
  };

  document.addEventListener('click', async ({ target }) => {
    const id = target instanceof HTMLElement ? target.id : '';
    if (!Object.hasOwn(buttons, id)) return;
    const { output, act } = buttons[id];
    const shown = await act().catch((error) => [element('p', [error.message], 'warning')]);
    field(output)?.replaceChildren(...shown);
  });
})();
