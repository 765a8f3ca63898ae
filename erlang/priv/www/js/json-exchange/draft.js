// A binding in the making: tried on the tester's message, then bound, or put in place of another.

import { objectIn } from './api.js';
import { Answer, button, form, h, problem, section, select } from './dom.js';
import { asText, verdictTable, warnings } from './verdicts.js';

/**
 * @import { Binding, Exchange } from './api.js'
 * @typedef {{ argument?: string, offset?: number | null, cause: string, hint?: string }} Refusal
 */

/** The characters that are shown on each side of a mistake. */
const CONTEXT = 60;

/** The refusal, and the place in the filter. @param {Refusal} refusal @param {Record<string, unknown>} filters */
function marked({ argument = '', offset, cause, hint }, filters) {
  const [message, text] = [
    problem([[argument, cause].filter(Boolean).join(': '), hint].filter(Boolean).join('; ')),
    filters[argument],
  ];
  if (typeof offset !== 'number' || typeof text !== 'string') return [message];
  const start = new TextDecoder().decode(new TextEncoder().encode(text).subarray(0, offset)).length;
  const mistake = /^(?:"(?:[^"\\]|\\.)*"|[\w$]+|[^])/u.exec(text.slice(start))?.[0] ?? '';
  const [before, after] = [text.slice(0, start), text.slice(start + mistake.length)];
  const excerpt = [
    (before.length > CONTEXT ? '...' : '') + before.slice(-CONTEXT),
    h('mark', {}, mistake || ' '),
    after.slice(0, CONTEXT) + (after.length > CONTEXT ? '...' : ''),
  ];
  return [message, h('pre', {}, ...excerpt)];
}

/**
 * @param {Exchange} exchange
 * @param {string[]} languages  the arguments that hold a filter
 * @param {{ message: () => object, fields: HTMLElement }} tester
 */
export function draft(exchange, languages, tester) {
  const [language, filter] = [select(languages), h('textarea', { placeholder: '{"total": {"$gt": 100}}' })];
  const [kind, name, key] = [select(['queue', 'exchange']), h('input'), h('input')];
  const more = h('input', { placeholder: '{"x-json-priority": 10}' });
  const [verdict, outcome, editing] = [new Answer(), new Answer(), h('span')];
  const [commit, cancel] = [button('', () => outcome.show(bind)), button('Cancel', () => edit())];
  /** @type {string | undefined} */
  let replaces;

  /** The form as it is now. */
  const binding = () => ({
    destination: name.value,
    destination_type: kind.value,
    routing_key: key.value,
    arguments: { ...objectIn(more), ...(filter.value.trim() && { [language.value]: filter.value }) },
    replaces,
  });

  /** @param {ReturnType<typeof binding>} one @param {object} on @param {AbortSignal} [signal] */
  async function explain(one, on, signal) {
    const question = { ...on, draft: one.arguments, destination: one.destination, replaces: one.replaces };
    return (await exchange.ask('explain', question, signal)).draft;
  }

  /** @param {AbortSignal} signal */
  async function attempt(signal) {
    const one = binding();
    const answer = await explain(one, tester.message(), signal);
    if (answer.refusal) return marked(answer.refusal, one.arguments);
    return [verdictTable([{ ...answer, ...one, destination: one.destination || '(draft)' }])];
  }

  async function bind() {
    const one = binding();
    if (!one.destination) throw new Error('Name the queue or exchange to bind.');
    verdict.clear();
    commit.disabled = true;
    try {
      const answer = await explain(one, { payload: '{}' });
      if (answer.refusal) return marked(answer.refusal, one.arguments);
      await exchange.change({ bind: [one] });
      if (one.replaces === replaces) setReplaced();
      const done = one.replaces ? `Replaced the binding of ${one.destination}` : `Bound ${one.destination}`;
      return [h('p', {}, `${done} in the virtual host ${exchange.vhost}.`), ...warnings(answer.warnings)];
    } finally {
      commit.disabled = false;
    }
  }

  /** @param {Binding} [old] */
  function setReplaced(old) {
    replaces = old?.id;
    commit.textContent = old ? 'Replace' : 'Bind';
    editing.textContent = old ? `The old binding of ${old.destination} goes once the new one is there.` : '';
    cancel.hidden = !old;
  }

  /** Fills the form with a binding, or empties it. @param {Binding} [old] */
  function edit(old) {
    language.value = languages.find((argument) => old?.arguments[argument] !== undefined) ?? languages[0];
    const { [language.value]: text = '', ...others } = old?.arguments ?? {};
    [filter.value, more.value] = [asText(text), Object.keys(others).length ? JSON.stringify(others) : ''];
    [kind.value, name.value, key.value] = [
      old?.destination_type ?? 'queue',
      old?.destination ?? '',
      old?.routing_key ?? '',
    ];
    setReplaced(old);
    [verdict, outcome].forEach((answer) => answer.clear());
    filter.focus();
  }

  const fields = form(
    {
      Argument: language,
      Filter: filter,
      'Other arguments': more,
      'Type of destination': kind,
      Destination: name,
      'Binding key': key,
    },
    ['Try on the message', () => verdict.show(attempt)],
    commit,
    cancel,
    editing,
  );
  fields.oninput = () => {
    verdict.clear();
    // What became of a bind that is under way must still be told.
    if (!commit.disabled) outcome.clear();
  };
  tester.fields.addEventListener('input', () => verdict.clear());
  setReplaced();
  return { element: section('Draft a binding', fields, verdict.element, outcome.element), edit };
}
