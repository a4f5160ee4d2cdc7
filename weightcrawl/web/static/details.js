// The expandable part of a result on the local page: its score components and its full text.
import { createBar, createElement, fetchApi, renderHighlights } from "./common.js";

const MARK_POSITION = 1 / 3; // of a text box's height; where its first highlight is scrolled to

/** Return a table of `hit.reasons`, which are in descending order of score. */
function renderReasons(hit) {
  const maxScore = hit.reasons[0]?.score;
  const renderRow = ({ text, score }) => createElement("tr", {},
    createElement("th", { scope: "row" }, text),
    createElement("td", {}, score > 0 ? createBar(score, maxScore) : ""),
    createElement("td", {}, `${score > 0 ? "+" : "−"}${Math.abs(score).toFixed(1)}`));
  return createElement("table", { className: "reasons" }, ...hit.reasons.map(renderRow));
}

/** Fetch the page at `url` and append its buckets to `details`, with `query` highlighted. */
async function loadBuckets(details, url, query) {
  const { texts, weights } = await fetchApi("page", { url, q: query });
  const getWeight = ({ bucket }) => weights[bucket] ?? weights.content;
  const rows = texts.sort((a, b) => getWeight(b) - getWeight(a)).flatMap((entry) => [
    createElement("dt", {}, entry.bucket, createElement("small", {}, ` ×${getWeight(entry)}`)),
    createElement("dd", {}, renderHighlights(entry.text, entry.highlights)),
  ]);
  details.append(createElement("dl", {}, ...rows));
  for (const box of details.querySelectorAll("dd")) {
    if (box.scrollHeight > box.clientHeight) box.tabIndex = 0; // enables keyboard scrolling
    box.scrollTop = (box.querySelector("mark")?.offsetTop ?? 0) - box.clientHeight * MARK_POSITION;
  }
}

/**
 * Return a <details> element that explains the score, and loads the page's text when first opened.
 * @param {import("./common.js").Hit} hit
 * @param {string} query the query that was run, after spelling correction
 * @returns {HTMLDetailsElement}
 */
export function renderDetails(hit, query) {
  const summary = createElement("summary", {}, `Why it ranks here · score ${hit.score.toFixed(1)}`);
  const details = createElement("details", {}, summary, renderReasons(hit));
  const showError = (error) => details.append(createElement("p", { className: "error" }, error.message));
  const handleToggle = () => loadBuckets(details, hit.url, query).catch(showError);
  details.addEventListener("toggle", handleToggle, { once: true });
  return details;
}
