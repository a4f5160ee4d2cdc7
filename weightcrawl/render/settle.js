// Runs before each page's own scripts. It tracks their pending requests and timers, so that the
// page is serialized as soon as it is idle instead of after a fixed delay.
(() => {
  const MAX_TIMER_DELAY_MS = 3000; // longer timers are not awaited
  const MAX_TIMER_DEPTH = 4; // a longer chain of timers is a clock or a carousel, and is not awaited
  const IDLE_MS = 40; // time without pending work after which the page is complete
  const IDLE_WHEN_EMPTY_MS = 500; // the same for an empty page, which may not have started rendering
  const MIN_ELEMENT_COUNT = 200; // a page below both of these minimums is empty
  const MIN_TEXT_LENGTH = 100; // characters
  const { setTimeout, setInterval, clearTimeout } = window;
  const now = performance.now.bind(performance);
  const pendingTasks = new Set(); // promises, XMLHttpRequests and timer ids
  const timerIds = new Set();
  let timerDepth = 0; // of the running timer callback; 0 outside one
  let lastActivityTime = 0;

  /** Remove `task` from the pending tasks, and record the time. */
  const finishTask = (task) => { if (pendingTasks.delete(task)) lastActivityTime = now(); };
  /** Count `promise` as pending until it settles, and return it. */
  const trackPromise = (promise) => {
    pendingTasks.add(promise);
    promise.then(() => finishTask(promise), () => finishTask(promise));
    return promise;
  };
  /** Replace `owner[name]` with a wrapper that tracks the promises it returns. */
  const trackMethod = (owner, name) => {
    const original = owner[name];
    owner[name] = function (...args) { return trackPromise(original.apply(this, args)); };
  };
  trackMethod(window, "fetch");
  for (const name of ["json", "text", "arrayBuffer", "blob"]) trackMethod(Response.prototype, name);

  const { send } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.send = function (...args) {
    this.addEventListener("loadend", () => finishTask(this));
    send.apply(this, args);
    if (this.readyState !== XMLHttpRequest.DONE) pendingTasks.add(this);
  };

  /** Return a replacement for `startTimer` (setTimeout or setInterval) that tracks its timers. */
  const wrapTimerFunction = (startTimer) => (callback, delay, ...args) => {
    const depth = timerDepth + 1;
    const id = startTimer(() => {
      timerDepth = depth;
      try {
        typeof callback === "function" ? callback.apply(window, args) : (0, eval)(callback);
      } finally {
        timerDepth = 0;
        finishTask(id);
      }
    }, delay);
    timerIds.add(id);
    if (depth <= MAX_TIMER_DEPTH && (Number(delay) || 0) <= MAX_TIMER_DELAY_MS) pendingTasks.add(id);
    return id;
  };
  window.setTimeout = wrapTimerFunction(setTimeout.bind(window));
  window.setInterval = wrapTimerFunction(setInterval.bind(window));
  window.clearTimeout = window.clearInterval = (id) => { clearTimeout(id); finishTask(id); };

  // WebRTC would bypass request interception.
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  /** Return true if the document has few elements and almost no text. */
  const isDocumentEmpty = () =>
    document.getElementsByTagName("*").length < MIN_ELEMENT_COUNT &&
    (document.body?.innerText ?? "").length < MIN_TEXT_LENGTH;

  /** Copy each open shadow tree under `root` into its host, as outerHTML omits shadow trees. */
  const flattenShadowRoots = (root) => {
    for (const host of root.querySelectorAll("*")) {
      if (!host.shadowRoot) continue;
      flattenShadowRoots(host.shadowRoot);
      host.prepend(...[...host.shadowRoot.childNodes].map((node) => node.cloneNode(true)));
    }
  };

  /**
   * Remove from hash routes the parameter that selects a section, as in #/install?id=linux.
   * A heading's link to itself identifies that parameter, which never denotes a different page.
   */
  const dropSectionParameter = () => {
    const routeLinks = [...document.querySelectorAll('a[href*="#/"], a[href*="#!/"]')];
    const getRouteQuery = (link) => new URLSearchParams(link.getAttribute("href").split(/#[^?]*/)[1]);
    const names = new Set();
    for (const link of routeLinks) {
      const id = link.closest("h1, h2, h3, h4, h5, h6")?.id;
      const [name] = [...getRouteQuery(link)].find(([, value]) => id && value === id) ?? [];
      if (name === undefined) continue;
      names.add(name);
      link.replaceWith(...link.childNodes);
    }
    for (const link of routeLinks) {
      const query = getRouteQuery(link);
      const originalSize = query.size;
      for (const name of names) query.delete(name);
      if (query.size === originalSize) continue;
      const route = link.getAttribute("href").replace(/(#[^?]*).*/, "$1");
      link.setAttribute("href", query.size ? `${route}?${query}` : route);
    }
  };

  Object.defineProperty(window, "weightcrawl", {
    value: {
      /** Resolve when the page has loaded and has no pending tasks, or after `timeoutMs`. */
      async waitUntilIdle(timeoutMs) {
        const deadline = now() + timeoutMs;
        lastActivityTime = now();
        while (now() < deadline) {
          await new Promise((resolve) => setTimeout(resolve, IDLE_MS / 2));
          const idleMs = now() - lastActivityTime;
          if (pendingTasks.size || document.readyState !== "complete") lastActivityTime = now();
          else if (idleMs >= IDLE_WHEN_EMPTY_MS || (idleMs >= IDLE_MS && !isDocumentEmpty())) break;
        }
      },
      /**
       * Return the page's HTML. Timers are cancelled first, because the tab is reused.
       * @param {number} maxLength
       * @returns {string | null} null if the HTML is longer than `maxLength`
       */
      serializeDocument(maxLength) {
        for (const id of timerIds) clearTimeout(id);
        for (const element of document.querySelectorAll("noscript")) element.remove();
        flattenShadowRoots(document);
        dropSectionParameter();
        const markup = document.documentElement?.outerHTML ?? "";
        return markup.length > maxLength ? null : markup.toWellFormed();
      },
    },
  });
})();
