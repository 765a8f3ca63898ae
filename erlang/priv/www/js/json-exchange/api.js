// The HTTP API, with errors as sentences.

/**
 * @typedef {{ message: string }} Warning
 * @typedef {{ destination: string, destination_type: string, routing_key: string }} Target
 * @typedef {Target & { id: string, arguments: Record<string, unknown> }} Binding
 * @typedef {{ verdict: string, condition: string, detail: string, hint: string | null, warnings: Warning[] }} Verdict
 */

/**
 * JSON whose numbers keep their digits when it is written again. JavaScript's would round a long id.
 * @param {string} text
 */
export const exactly = (text) =>
  JSON.parse(text, (_, value, context) => (typeof value === 'number' ? JSON.rawJSON(`${context.source}`) : value));

/** What a field holds, which has to be a JSON object or nothing. @param {{ value: string, ariaLabel: string | null }} field */
export function objectIn({ value, ariaLabel }) {
  try {
    if (/^\s*(\{|$)/.test(value)) return exactly(value.trim() || '{}');
  } catch {
    // As for any other text.
  }
  throw new Error(`${ariaLabel}: write a JSON object, such as {"name": "value"}.`);
}

/**
 * @param {string} path
 * @param {{ body?: object, signal?: AbortSignal }} options  with a body, it is a POST
 * @returns {Promise<string>}
 */
export async function request(path, { body, signal }) {
  const headers = { 'content-type': 'application/json', authorization: authorization_header() };
  const method = body ? 'POST' : 'GET';
  const [response, text] = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body), signal })
    .then(async (response) => /** @type {const} */ ([response, await response.text()]))
    .catch(() => Promise.reject(new Error('The broker did not answer. Its node may be down, or the network.')));
  if (response.ok) return text;
  if (response.status === 401) throw new Error('Your login has expired, or has no access to this virtual host.');
  const reason = response.headers.get('content-type')?.includes('json') && text && JSON.parse(text).reason;
  throw new Error(typeof reason === 'string' ? reason : `The broker answered with the status ${response.status}.`);
}

/** It has the event `change`, after each change of its bindings. */
export class Exchange extends EventTarget {
  /** @param {{ vhost: string, name: string }} exchange @param {AbortSignal} left  says that its page is gone */
  constructor({ vhost, name }, left) {
    super();
    this.vhost = vhost;
    this.name = name;
    this.left = left;
    this.path = `json-exchange/${encodeURIComponent(vhost)}/${encodeURIComponent(name)}`;
  }

  /** @param {string} call @param {object} [body] @param {AbortSignal} [signal] */
  text(call, body, signal = this.left) {
    return request(`${this.path}/${call}`, { body, signal: AbortSignal.any([this.left, signal]) });
  }

  /** @param {Parameters<Exchange['text']>} question */
  async ask(...question) {
    return JSON.parse(await this.text(...question));
  }

  /** It is not broken off when the page goes. @param {object} body */
  async change(body) {
    const answer = await request(`${this.path}/changes`, { body }).finally(() =>
      this.dispatchEvent(new Event('change')),
    );
    return JSON.parse(answer);
  }
}
