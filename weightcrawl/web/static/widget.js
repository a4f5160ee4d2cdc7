// <script src="/search/widget.js" defer></script> inserts a search box after the script element.
// Its attributes are data-under, data-language, data-theme, data-label and data-into.
{
  const script = document.currentScript;
  const documentParsed = new Promise((resolve) => {
    if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", resolve);
    else resolve();
  });
  Promise.all([import(new URL("box.js", script.src)), documentParsed]).then(([{ createSearchBox }]) => {
    const box = createSearchBox(script.dataset);
    const container = script.dataset.into && document.querySelector(script.dataset.into);
    if (container) container.append(box);
    else if (document.body.contains(script)) script.after(box);
    else document.body.prepend(box);
  });
}
