// The report tab: counts and a paginated list of broken links, polled while the tab is visible.
import {
  createBar, createElement, createLink, fetchApi, findElement, formatNumber, formatPageCount,
} from "./common.js";

const PAGE_SIZE = 50; // broken links
const MAX_EXPANDED_REFERRERS = 3; // a longer list of referrers starts collapsed
const POLL_INTERVAL_MS = 1500; // minimum time between requests
// Multiplies the last request's duration, so a large crawl's report leaves the CPU to the crawl.
const POLL_BACKOFF_FACTOR = 3;
const REASON_DESCRIPTIONS = {
  http_401: "needs a login", http_403: "forbidden", http_404: "not found", http_410: "removed",
  http_500: "server error", dns: "no such host", cannot_connect: "connection failed",
  timeout: "timed out", certificate: "bad certificate", redirect_loop: "redirect loop",
  soft_404: "says that it was not found", noindex: "asks not to be indexed",
};

let pollController = new AbortController();
const renderedChildren = new WeakMap(); // parent element -> Map of serialized item -> child

/** Return the filter and the offset from the URL's fragment: #report?reason=dns&offset=50 */
function getUrlState() {
  const parameters = new URLSearchParams(location.hash.split("?")[1]);
  const offset = Math.max(parseInt(parameters.get("offset")) || 0, 0);
  return { reason: parameters.get("reason") ?? "", offset };
}

/** Return the fragment that lists the failures with `reason`, starting at `offset`. */
const buildReportHash = (reason, offset) => `#report?${new URLSearchParams({ reason, offset })}`;

/**
 * Give `parent` one child per item. Unchanged items keep their child, its focus and its open state.
 * @param {HTMLElement} parent
 * @param {any[]} items JSON-serializable values
 * @param {(item: any) => HTMLElement} renderItem
 */
function reconcileChildren(parent, items, renderItem) {
  const oldChildren = renderedChildren.get(parent) ?? new Map();
  const newChildren = new Map();
  for (const item of items) {
    const key = JSON.stringify(item);
    newChildren.set(key, oldChildren.get(key) ?? renderItem(item));
  }
  for (const [key, child] of oldChildren) if (!newChildren.has(key)) child.remove();
  [...newChildren.values()].forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
  renderedChildren.set(parent, newChildren);
}

/** Return a bar chart with `title`, from `rows` of [name, count]. */
function renderChart([title, rows]) {
  const maxCount = Math.max(...rows.map(([, count]) => count));
  const renderRow = ([name, count]) => createElement("tr", {},
    createElement("th", { scope: "row" }, name),
    createElement("td", {}, createBar(count, maxCount)),
    createElement("td", {}, formatNumber(count)));
  return createElement("figure", {},
    createElement("figcaption", {}, title), createElement("table", {}, ...rows.map(renderRow)));
}

/** Return a collapsible list of a failure's `referrers`, with the URLs that they link to. */
function renderReferrers({ referrers, linked_as: linkedAs }) {
  const renderReferrer = (page) => createElement("li", {}, createLink(page),
    ...(linkedAs[page] ?? []).flatMap((url) => [" links to ", createElement("code", {}, url)]));
  const list = createElement("ul");
  const details = createElement("details", { open: referrers.length <= MAX_EXPANDED_REFERRERS },
    createElement("summary", {}, `Linked from ${formatPageCount(referrers.length)}`), list);
  const fillList = () => referrers.forEach((page) => list.append(renderReferrer(page)));
  // A collapsed list is filled lazily, because every page is a referrer of a menu link.
  if (details.open) fillList();
  else details.addEventListener("toggle", fillList, { once: true });
  return details;
}

/** Return the list item for `failure`, an element of the report's `failures`. */
function renderFailure(failure) {
  const { reason, url, detail, is_kept: isKept, referrers } = failure;
  const notes = [REASON_DESCRIPTIONS[reason], detail, isKept && "its earlier text is kept"];
  return createElement("li", {}, createElement("code", {}, reason), " ", createLink(url),
    createElement("small", {}, notes.filter(Boolean).join(" · ")),
    referrers.length ? renderReferrers(failure) : "");
}

/** Return the list item for a blocked URL pattern, an element of the report's `families`. */
function renderBlockedPattern({ reason, name, count, example, overrule }) {
  return createElement("li", {},
    createElement("code", {}, reason), ` ${name} · ${formatNumber(count)} URLs`,
    createElement("small", {}, "such as ", createLink(example)),
    createElement("small", {}, `to fetch them all: ${overrule}`));
}

/** Return a link with `label` to the filter at `href`, marked as selected if `isCurrent`. */
function renderReasonFilter([label, href, isCurrent]) {
  return createElement("a", { href, ariaCurrent: isCurrent ? "true" : null }, label);
}

/** Return the notice that the refresh of `origin` was held back because of `cause`. */
function renderHeldBackHost([origin, cause]) {
  return createElement("li", {}, `The refresh of ${origin} was held back: ${cause}`);
}

/** Update the range and the Previous and Next links, for `rowCount` of `total` rows at `offset`. */
function updatePager({ reason, offset }, rowCount, total) {
  findElement("#range").textContent = rowCount
    ? `${formatNumber(offset + 1)} to ${formatNumber(offset + rowCount)} of ${formatNumber(total)}`
    : "None.";
  for (const [selector, target] of [["#previous", offset - PAGE_SIZE], ["#next", offset + PAGE_SIZE]]) {
    const button = findElement(selector);
    const isDisabled = target <= -PAGE_SIZE || (target > offset && target >= total);
    button.hidden = total <= PAGE_SIZE && !offset;
    button.ariaDisabled = String(isDisabled);
    button.href = buildReportHash(reason, isDisabled ? offset : Math.max(target, 0));
  }
}

/** Display `report`, a response of /api/report. */
function showReport(report) {
  const { name, is_running: isRunning, tables, reasons, total, failures } = report;
  const state = getUrlState();
  const suffix = isRunning ? " · the crawl has not finished" : "";
  showStatusLine(`${formatPageCount(report.pages)} in ${name}${suffix}`, "");
  reconcileChildren(findElement("#held-back"), Object.entries(report.held_back), renderHeldBackHost);
  const charts = Object.entries(tables).filter(([, rows]) => rows.length);
  reconcileChildren(findElement("#charts"), charts, renderChart);
  const failureCount = reasons.reduce((sum, [, count]) => sum + count, 0);
  const filters = [["", failureCount], ...reasons].map(([reason, count]) =>
    [`${reason || "all"} ${formatNumber(count)}`, buildReportHash(reason, 0), reason === state.reason]);
  const hasFilters = reasons.length > 1 || state.reason;
  reconcileChildren(findElement("#reasons"), hasFilters ? filters : [], renderReasonFilter);
  reconcileChildren(findElement("#url-patterns"), report.families, renderBlockedPattern);
  findElement("#blocked").hidden = !report.families.length;
  reconcileChildren(findElement("#failures"), failures, renderFailure);
  updatePager(state, failures.length, total);
}

/** Set the line above the report to `text` with `className`, unless it already has that text. */
function showStatusLine(text, className) {
  const line = findElement("#crawl");
  if (line.textContent !== text) Object.assign(line, { textContent: text, className });
}

/**
 * Stop the current polling loop, and start a new one if `isEnabled`.
 * @param {boolean} isEnabled
 * @returns {Promise<void>} resolves when the new loop has been stopped
 */
export async function setReportPolling(isEnabled) {
  pollController.abort();
  pollController = new AbortController();
  const { signal } = pollController;
  while (isEnabled && !signal.aborted) {
    const startTime = performance.now();
    try {
      if (!document.hidden) {
        showReport(await fetchApi("report", { ...getUrlState(), limit: PAGE_SIZE }, signal));
      }
      findElement("#findings").hidden = false;
    } catch (error) {
      if (signal.aborted) return;
      showStatusLine(error.message, "error");
      findElement("#findings").hidden = true;
    }
    const delayMs = POLL_INTERVAL_MS + POLL_BACKOFF_FACTOR * (performance.now() - startTime);
    await new Promise((resolve) => setTimeout(resolve, delayMs));
  }
}
