// Elements. What users wrote reaches the page only as text nodes.

/** @typedef {Node | string | false | null | undefined} Child  the last three are left out */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/** @param {string} title @param {Child[]} children */
export const section = (title, ...children) => h('section', { ariaLabel: title }, h('h2', {}, title), ...children);

/** @param {string} text @param {() => void} onclick */
export const button = (text, onclick) => h('button', { type: 'button', onclick }, text);

/** @param {string} text */
export const problem = (text) => h('p', { className: 'json-problem', role: 'alert' }, text);

/** @param {string[]} choices */
export const select = (choices) => h('select', {}, ...choices.map((choice) => h('option', {}, choice)));

/** @param {Child[]} headings @param {Node[]} rows */
export function table(headings, rows) {
  const heading = h('tr', {}, ...headings.map((title) => h('th', {}, title)));
  return h('table', { className: 'list' }, h('thead', {}, heading), h('tbody', {}, ...rows));
}

/** @param {Child[][]} cells */
export const row = (...cells) => h('tr', {}, ...cells.map((cell) => h('td', {}, ...cell)));

/**
 * Enter does the first action, and so does Ctrl+Enter in a text area.
 * @param {Record<string, HTMLElement>} fields  by their labels
 * @param {[string, () => void]} action
 * @param {Child[]} more  what follows its button
 */
export function form(fields, [title, act], ...more) {
  const labels = Object.entries(fields).map(([text, field]) =>
    h('label', {}, h('span', {}, text), Object.assign(field, { spellcheck: false, ariaLabel: text })),
  );
  const element = h('form', {}, ...labels, h('p', {}, h('button', { type: 'submit' }, title), ...more));
  element.onsubmit = (event) => {
    event.preventDefault();
    // The UI's router takes any form for one of its own.
    event.stopPropagation();
    act();
  };
  element.onkeydown = ({ key, ctrlKey, metaKey, target }) => {
    if (key === 'Enter' && (ctrlKey || metaKey) && target instanceof HTMLTextAreaElement) element.requestSubmit();
  };
  return element;
}

/** A place for the answer to the latest question. One that comes late is dropped. */
export class Answer {
  element = h('div', { className: 'json-answer', ariaLive: 'polite' });
  #asking = new AbortController();

  /** @param {(signal: AbortSignal) => Promise<Child[]>} question */
  async show(question, waiting = 'Waiting for the broker...') {
    this.clear();
    const { signal } = this.#asking;
    this.element.append(h('p', { ariaBusy: 'true' }, waiting));
    const shown = await question(signal).catch((error) => [problem(error.message)]);
    if (!signal.aborted) this.element.replaceChildren(h('div', {}, ...shown));
  }

  clear() {
    this.#asking.abort();
    this.#asking = new AbortController();
    this.element.replaceChildren();
  }
}
