// The search page. All of its state is in the URL, so reload, sharing and Back all work.
import {
  addDebouncedInputListener, createElement, createLink, fetchApi, findElement, formatPageCount,
  formatUrl, isComposing, renderHighlights, renderTitle,
} from "./common.js";

const PAGE_SIZE = 10; // results
const MAX_LIMIT = 50; // results per request; a public server's maximum
const MAX_RESULTS = 500; // a public server's maximum for offset + limit
const HISTORY_MERGE_MS = 1500; // edits within this interval share one history entry
const FILTER_NAMES = ["under", "language"];

const input = findElement("#query");
const resultList = findElement("#results");
const moreButton = findElement("#more");
const statusLine = findElement("#status");

/** Extra request parameters and result content. The local page sets them to explain scores. */
export const searchHooks = { parameters: {}, renderDetails: () => "" };

let searchController = new AbortController();
let lastInputTime = 0; // of the last search-as-you-type; 0 after any other navigation
let renderedQueryString = null; // the `location.search` that the result list shows

/** Return the URL's query parameters: q, complete, n (the result count) and the filters. */
const getUrlState = () => new URLSearchParams(location.search);

/** Apply `changes` to the URL, deleting falsy values. Push a history entry if `isNewEntry`. */
function updateUrlState(changes, { isNewEntry }) {
  const state = getUrlState();
  for (const [name, value] of Object.entries(changes)) {
    if (value) state.set(name, value);
    else state.delete(name);
  }
  const url = `${location.pathname}${state.size ? "?" : ""}${state}`;
  history[isNewEntry ? "pushState" : "replaceState"](null, "", url);
}

/** Search for the input's text. If `complete` is 1, its last word is treated as a prefix. */
function startSearch({ complete }) {
  const previousQuery = getUrlState().get("q") ?? "";
  const query = input.value;
  const isEdit = query.startsWith(previousQuery) || previousQuery.startsWith(query);
  const isStillTyping = isEdit && Date.now() - lastInputTime < HISTORY_MERGE_MS;
  const isNewEntry = query !== previousQuery && !isStillTyping;
  updateUrlState({ q: query, complete: query && complete, n: 0 }, { isNewEntry });
  lastInputTime = complete ? Date.now() : 0;
  loadResults();
}

/**
 * Return the list item for `hit`.
 * @param {import("./common.js").Hit} hit
 * @param {string} query the query that was run, after spelling correction
 */
function renderHit(hit, query) {
  return createElement("li", {},
    createElement("h2", {}, createLink(hit.link, ...renderTitle(hit))),
    createElement("cite", {}, formatUrl(hit.url)),
    createElement("p", {}, renderHighlights(hit.snippet, hit.highlights)),
    searchHooks.renderDetails(hit, query));
}

/** Return the nodes of the status line: the `total`, the `corrected` query and active filters. */
function renderSummary({ total, corrected }) {
  const state = getUrlState();
  const filters = FILTER_NAMES.filter((name) => state.get(name))
    .map((name) => ` · ${name} ${state.get(name)}`);
  const correction = corrected ? [" for ", createElement("strong", {}, corrected)] : [];
  return [total ? formatPageCount(total) : "No page matches", ...correction, ...filters];
}

/** Fetch and show the results for the URL's state, keeping the first `keptCount` list items. */
async function loadResults(keptCount = 0) {
  searchController.abort();
  searchController = new AbortController();
  const { signal } = searchController;
  const state = getUrlState();
  const query = state.get("q") ?? "";
  const resultCount = Math.min(Math.max(parseInt(state.get("n")) || 0, PAGE_SIZE), MAX_RESULTS);
  const parameters = { q: query, complete: state.has("complete"), ...searchHooks.parameters };
  for (const name of FILTER_NAMES) parameters[name] = state.get(name) ?? "";
  renderedQueryString = location.search;
  document.title = query ? `${query} · Search` : "Search";
  if (!query.trim()) return clearResults("Type to search. ↓ and ↑ move through the results.");
  try {
    let response;
    let offset = keptCount;
    const items = [];
    do {
      const limit = Math.min(resultCount - offset, MAX_LIMIT);
      response = await fetchApi("search", { ...parameters, offset, limit }, signal);
      items.push(...response.results.map((hit) => renderHit(hit, response.corrected ?? query)));
      offset += limit;
    } while (offset < Math.min(resultCount, response.total));
    resultList.replaceChildren(...[...resultList.children].slice(0, keptCount), ...items);
    statusLine.className = "";
    statusLine.replaceChildren(...renderSummary(response));
    const isLastPage = resultCount >= Math.min(response.total, MAX_RESULTS);
    if (isLastPage && document.activeElement === moreButton) items[0]?.querySelector("a").focus();
    moreButton.hidden = isLastPage;
  } catch (error) {
    if (!signal.aborted) clearResults(error.message, "error");
  }
}

/** Empty the result list, and show `message` with `className` in the status line. */
function clearResults(message, className = "") {
  resultList.replaceChildren();
  moreButton.hidden = true;
  statusLine.className = className;
  statusLine.textContent = message;
}

/** Synchronize the input and the results with the URL, after a history navigation. */
function restoreFromUrl() {
  if (location.search === renderedQueryString) return; // only the fragment has changed
  input.value = getUrlState().get("q") ?? "";
  lastInputTime = 0;
  loadResults();
}

/** Focus the next result or control if `isForward`, else the previous one. Do not wrap around. */
function moveFocus(isForward) {
  const links = resultList.querySelectorAll("h2 a");
  const targets = [input, ...links, ...(moreButton.hidden ? [] : [moreButton])];
  const direction = isForward ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  targets
    .filter((target) => document.activeElement.compareDocumentPosition(target) & direction)
    .at(isForward ? 0 : -1)
    ?.focus();
}

addEventListener("keydown", (event) => {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (isComposing(event) || hasModifier || findElement("#search-view").hidden) return;
  if (["ArrowDown", "ArrowUp"].includes(event.key) && event.target.matches("a, summary, button, input")) {
    moveFocus(event.key === "ArrowDown");
    event.preventDefault();
  } else if (["/", "Escape"].includes(event.key) && event.target !== input) {
    input.focus();
    event.preventDefault();
  }
});
const cancelPendingSearch = addDebouncedInputListener(input, () => startSearch({ complete: 1 }));
findElement("form").addEventListener("submit", (event) => {
  event.preventDefault();
  cancelPendingSearch();
  startSearch({ complete: 0 });
});
moreButton.addEventListener("click", () => {
  updateUrlState({ n: resultList.children.length + PAGE_SIZE }, { isNewEntry: false });
  lastInputTime = 0;
  loadResults(resultList.children.length);
});
addEventListener("popstate", restoreFromUrl);
addEventListener("pageshow", () => {
  // On restore from the back/forward cache, the browser clears an input with autocomplete="off".
  if (!input.value) input.value = getUrlState().get("q") ?? "";
  restoreFromUrl();
});
