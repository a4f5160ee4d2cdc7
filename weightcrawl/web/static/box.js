// The widget's search box: an ARIA combobox in a shadow root, isolated from the page's styles.
import {
  addDebouncedInputListener, createElement, createLink, fetchApi, formatNumber, formatPageCount,
  isComposing, renderHighlights, renderTitle,
} from "./common.js";

const PAGE_SIZE = 8; // results
const MAX_RESULTS = 496; // the largest multiple of PAGE_SIZE within a public server's 500 results
const MAX_QUERY_LENGTH = 300; // characters; a public server's maximum
const MIN_PANEL_WIDTH_PX = 480; // unless the viewport is narrower
const MARGIN_PX = 8; // between the panel and the viewport's edges
const FLIP_RATIO = 2; // the panel opens upward if the space above is this many times that below

const ENGLISH_MESSAGES = {
  search: "Search",
  more: "More results",
  formatTotal: (total) => (total ? formatPageCount(total) : "No page matches"),
  formatCorrection: (query) => ` for “${query}”`,
  formatError: (error) => error.message,
};
const CHINESE_MESSAGES = {
  search: "搜索",
  more: "更多结果",
  formatTotal: (total) => (total ? `${formatNumber(total)} 个页面` : "没有匹配的页面"),
  formatCorrection: (query) => `，已搜索“${query}”`,
  formatError: (error) => (error.status === 429 ? "搜索太频繁，请稍后再试。" : "搜索暂时不可用，请稍后再试。"),
};

/** An input with a popover list of results. `element` is the node to insert into the page. */
class SearchBox {
  #searchController = new AbortController();
  #lastParameters = null; // of the search that the list shows

  /** Build the DOM. `under` and `language` are filters; `theme` and `label` set the appearance. */
  constructor({ under = "", language = "", theme, label }) {
    this.filters = { under, language };
    this.messages = /^zh/i.test(document.documentElement.lang) ? CHINESE_MESSAGES : ENGLISH_MESSAGES;
    const name = label || this.messages.search;
    this.input = createElement("input", {
      type: "search", role: "combobox", placeholder: name, ariaLabel: name,
      maxLength: MAX_QUERY_LENGTH,
      ariaExpanded: "false", ariaAutoComplete: "list", autocomplete: "off", enterKeyHint: "search",
    });
    this.input.setAttribute("aria-controls", "results");
    this.list = createElement("div", { id: "results", role: "listbox", ariaLabel: name });
    this.moreOption = createElement("a", { id: "more", role: "option" }, this.messages.more);
    this.summary = createElement("p", { ariaHidden: "true" });
    // Outside the panel, because screen readers ignore a live region that has just appeared.
    this.status = createElement("p", { role: "status" });
    // A popover is in the top layer, so the page's `overflow` cannot clip it.
    this.panel = createElement("div", { popover: "manual", tabIndex: -1 }, this.summary, this.list);
    const content = createElement("div", { role: "search", hidden: true }, this.input, this.status, this.panel);
    if (theme) content.dataset.theme = theme;
    const href = new URL("box.css", import.meta.url);
    const styles = createElement("link", { rel: "stylesheet", href, onload: () => (content.hidden = false) });
    this.element = createElement("weightcrawl-search");
    this.element.attachShadow({ mode: "open" }).append(styles, content);
    this.#addListeners();
  }

  /** Register the input, mouse, keyboard and viewport listeners. */
  #addListeners() {
    const { input, element, panel } = this;
    this.cancelPendingSearch = addDebouncedInputListener(input, () => this.runSearch({ complete: true }));
    input.addEventListener("keydown", (event) => this.#handleKeyDown(event));
    input.addEventListener("click", () => this.#openPanel());
    input.addEventListener("blur", () => this.closePanel());
    panel.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the input focused
    this.list.addEventListener("click", ({ target }) => {
      if (target === this.moreOption) this.runSearch(this.#lastParameters, this.options.length - 1);
      else this.closePanel(); // a same-page link causes no navigation that would close it
    });
    // The shadow root hides the input from the page, which would treat these keys as shortcuts.
    for (const type of ["keydown", "keypress", "keyup"]) {
      element.addEventListener(type, (event) => event.stopPropagation());
    }
    addEventListener("scroll", () => this.#positionPanel(), { capture: true, passive: true });
    visualViewport.addEventListener("resize", () => this.#positionPanel());
  }

  /** The list's option elements, including "More results". */
  get options() {
    return [...this.list.children];
  }

  /** Whether the panel is visible. */
  get isOpen() {
    return this.input.ariaExpanded === "true";
  }

  /** Show the results from `offset` on. With `complete`, the last word is treated as a prefix. */
  async runSearch({ complete }, offset = 0) {
    this.cancelPendingSearch();
    this.#searchController.abort();
    this.#searchController = new AbortController();
    const { signal } = this.#searchController;
    const query = offset ? this.#lastParameters.q : this.input.value;
    if (!query.trim()) return this.#showResults("", []);
    try {
      const parameters = { q: query, complete, ...this.filters, offset, limit: PAGE_SIZE };
      const { results, total, corrected } = await fetchApi("search", parameters, signal);
      const options = results.map((hit, index) => this.#renderOption(hit, offset + index));
      const trailingOptions = offset + PAGE_SIZE < Math.min(total, MAX_RESULTS) ? [this.moreOption] : [];
      const summary = this.messages.formatTotal(total)
        + (corrected ? this.messages.formatCorrection(corrected) : "");
      this.#lastParameters = parameters;
      this.#showResults(summary, [...this.options.slice(0, offset), ...options, ...trailingOptions]);
      if (offset) this.#selectOption(options[0]);
      else this.panel.scrollTop = 0;
    } catch (error) {
      if (!signal.aborted) this.#showResults(this.messages.formatError(error), []);
    }
  }

  /** Hide the panel and clear the selection. */
  closePanel() {
    this.#selectOption(null);
    this.panel.togglePopover(false);
    this.input.ariaExpanded = "false";
  }

  /** Return the option element for `hit`, which is at `index` in the list. */
  #renderOption(hit, index) {
    const title = createElement("strong", {}, ...renderTitle(hit));
    const snippet = createElement("span", {}, renderHighlights(hit.snippet, hit.highlights));
    const option = createLink(hit.link, title, snippet);
    return Object.assign(option, { id: `result-${index}`, role: "option", tabIndex: -1 });
  }

  /** Display `summary` and `options`. An empty `summary` closes the panel. */
  #showResults(summary, options) {
    this.#selectOption(null);
    this.summary.textContent = this.status.textContent = summary;
    this.list.replaceChildren(...options);
    if (summary) this.#openPanel();
    else this.closePanel();
  }

  /** Show the panel, if it has content and the widget has the focus. */
  #openPanel() {
    if (!this.summary.textContent || !this.element.shadowRoot.activeElement) return;
    this.panel.togglePopover(true);
    this.input.ariaExpanded = "true";
    this.#positionPanel();
  }

  /** Align the panel with the input, within the visual viewport, which excludes a phone's keyboard. */
  #positionPanel() {
    if (!this.isOpen) return;
    const inputRect = this.input.getBoundingClientRect();
    const viewportWidth = document.documentElement.clientWidth;
    const width = Math.min(Math.max(inputRect.width, MIN_PANEL_WIDTH_PX), viewportWidth - 2 * MARGIN_PX);
    const spaceAbove = inputRect.top - visualViewport.offsetTop;
    const spaceBelow = visualViewport.height - spaceAbove - inputRect.height;
    const isAbove = spaceAbove > FLIP_RATIO * spaceBelow;
    Object.assign(this.panel.style, {
      width: `${width}px`,
      left: `${Math.max(Math.min(inputRect.left, viewportWidth - MARGIN_PX - width), MARGIN_PX)}px`,
      top: `${isAbove ? inputRect.top - MARGIN_PX / 2 : inputRect.bottom + MARGIN_PX / 2}px`,
      translate: isAbove ? "0 -100%" : "none",
      maxHeight: `${(isAbove ? spaceAbove : spaceBelow) - 2 * MARGIN_PX}px`,
    });
  }

  /** Make `selected` the active option, or clear the selection if it is null or undefined. */
  #selectOption(selected) {
    for (const option of this.options) option.ariaSelected = String(option === selected);
    if (selected) this.input.setAttribute("aria-activedescendant", selected.id);
    else this.input.removeAttribute("aria-activedescendant");
    selected?.scrollIntoView({ block: "nearest" });
  }

  /** Handle the arrow keys, Enter and Escape in `event`. */
  #handleKeyDown(event) {
    if (isComposing(event)) return;
    const { options } = this;
    const index = options.findIndex((option) => option.ariaSelected === "true");
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      this.#openPanel();
      const nextIndex = event.key === "ArrowUp" ? index - 1 : Math.min(index + 1, options.length - 1);
      this.#selectOption(options[nextIndex]);
    } else if (event.key === "Enter") {
      if (index >= 0) options[index].click();
      else this.runSearch({ complete: false });
    } else if (event.key === "Escape" && this.isOpen) {
      this.closePanel();
    } else {
      return;
    }
    event.preventDefault();
  }
}

/**
 * Return a new search box.
 * @param {{under?: string, language?: string, theme?: string, label?: string}} settings
 * @returns {HTMLElement}
 */
export const createSearchBox = (settings) => new SearchBox(settings).element;
