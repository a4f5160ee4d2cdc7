// Shared by the search page and the widget. Crawled text is only ever inserted as text nodes.

/**
 * One result of /api/search.
 * @typedef {object} Hit
 * @property {string} url
 * @property {string} link `url` with the best section's anchor
 * @property {string} title
 * @property {string | null} heading
 * @property {number} score
 * @property {string} snippet
 * @property {[number, number][]} highlights
 * @property {{text: string, score: number}[]} [reasons] present with `explain`
 */

const DEBOUNCE_MS = 80; // keystrokes within this interval cause one search
const IME_KEY_CODE = 229; // the key event was processed by an input method

/** Return the first element that matches `selector`, or null. */
export const findElement = (selector) => document.querySelector(selector);

/** Return `number` with thousands separators. */
export const formatNumber = (number) => number.toLocaleString("en");

/** Return `count` as "1 page" or "N pages". */
export const formatPageCount = (count) => (count === 1 ? "1 page" : `${formatNumber(count)} pages`);

/**
 * Return a new element.
 * @param {string} tag
 * @param {object} [properties] DOM properties to assign
 * @param {...(Node | string)} children strings become text nodes
 * @returns {HTMLElement}
 */
export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Request api/`endpoint`, relative to this file, so a proxy may mount the server under any path.
 * @param {string} endpoint
 * @param {object} parameters the query parameters
 * @param {AbortSignal} [signal]
 * @returns {Promise<object>} the parsed JSON body
 * @throws {Error} with a message for the user, and with `status` if the server responded
 */
export async function fetchApi(endpoint, parameters, signal) {
  const url = new URL(`api/${endpoint}?${new URLSearchParams(parameters)}`, import.meta.url);
  let response;
  let body;
  try {
    response = await fetch(url, { signal });
    body = await response.json();
  } catch {
    signal?.throwIfAborted();
    throw new Error("The search server does not answer. Try again in a moment.");
  }
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

/**
 * Call `callback`, debounced, when the text of `input` changes outside an IME composition.
 * @param {HTMLInputElement} input
 * @param {() => void} callback
 * @returns {() => void} a function that cancels the pending call
 */
export function addDebouncedInputListener(input, callback) {
  let timerId;
  const cancelTimer = () => clearTimeout(timerId);
  const restartTimer = (event) => {
    cancelTimer();
    if (!event.isComposing) timerId = setTimeout(callback, DEBOUNCE_MS);
  };
  input.addEventListener("input", restartTimer);
  input.addEventListener("compositionend", restartTimer);
  return cancelTimer;
}

/**
 * Return true if the keyboard `event` belongs to an IME composition.
 * Safari ends a composition before it dispatches the final Enter, so the key code is checked too.
 */
export const isComposing = (event) => event.isComposing || event.keyCode === IME_KEY_CODE;

/** Return `url` percent-decoded for display, or unchanged if it is not valid UTF-8. */
export function formatUrl(url) {
  try {
    return decodeURI(url);
  } catch {
    return url;
  }
}

/** Return a link to `url` around `children`, by default the URL. Only http(s) URLs get an href. */
export function createLink(url, ...children) {
  const properties = /^https?:\/\//.test(url) ? { href: url } : {};
  return createElement("a", properties, ...(children.length ? children : [formatUrl(url)]));
}

/**
 * Return `text` with each of `highlights` in a <mark> element.
 * @param {string} text
 * @param {[number, number][]} highlights sorted start and end offsets, in code points
 * @returns {DocumentFragment}
 */
export function renderHighlights(text, highlights) {
  const characters = [...text];
  const fragment = new DocumentFragment();
  let offset = 0;
  for (const [start, end] of highlights) {
    fragment.append(characters.slice(offset, start).join(""));
    fragment.append(createElement("mark", {}, characters.slice(start, end).join("")));
    offset = end;
  }
  fragment.append(characters.slice(offset).join(""));
  return fragment;
}

/**
 * Return a hit's title, followed by its section heading unless the title contains it.
 * @param {Hit} hit
 * @returns {(Node | string)[]}
 */
export function renderTitle({ title, heading, url }) {
  const nodes = [title || formatUrl(url)];
  if (heading && !title.includes(heading)) nodes.push(createElement("span", {}, ` › ${heading}`));
  return nodes;
}

/** Return a decorative bar that shows `value` as a fraction of `max`. */
export function createBar(value, max) {
  return createElement("progress", { max: max || 1, value, ariaHidden: "true" });
}
