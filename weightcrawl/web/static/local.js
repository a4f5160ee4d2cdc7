// The local page, with two tabs: the search with score explanations, and the crawl report.
import { findElement } from "./common.js";
import { renderDetails } from "./details.js";
import { setReportPolling } from "./report.js";
import { searchHooks } from "./search.js";

Object.assign(searchHooks, { parameters: { explain: true }, renderDetails });

/** Show the tab that the URL's fragment selects, and poll the report only while it is visible. */
function showActiveTab() {
  const activeHash = location.hash.startsWith("#report") ? "#report" : "#search";
  for (const tab of document.querySelectorAll("header nav a")) {
    tab.ariaCurrent = tab.hash === activeHash ? "page" : null;
    findElement(`${tab.hash}-view`).hidden = tab.hash !== activeHash;
  }
  setReportPolling(activeHash === "#report");
}

addEventListener("hashchange", () => {
  showActiveTab();
  if (!findElement("#search-view").hidden) findElement("#query").focus();
});
addEventListener("pageshow", showActiveTab); // also fires on restore from the back/forward cache
addEventListener("pagehide", () => setReportPolling(false));
