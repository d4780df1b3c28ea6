// Joins the page's widgets to the scripts in python/, where a browser can run them. Those are small, and
// download Python only once it is needed.
(() => {
  const root = new URL("..", document.currentScript.src);
  const LAB = "Or install mlirlab, and run “mlirlab lab”.";
  let missing = "";
  if (location.protocol === "file:") {
    missing = `Python cannot start in a page that is opened from the disk. Run “python tasks.py serve”. ${LAB}`;
  } else if (!window.WebAssembly) {
    missing = `This needs WebAssembly, which is turned off in this browser. Turn it on. ${LAB}`;
  }
  const load = (name) => import(new URL(`python/${name}.js`, root));

  window.mlirlabBook = async (element, recorded) => {
    if (!element.dataset.recipe) return recorded;
    const without = (reason) => ({ ...recorded, cannotEdit: reason, noFrame: reason });
    if (missing) return without(missing);
    return load("backend").then(
      ({ backendFor }) => backendFor(element, recorded.ask),
      () => without("A script of this page could not be loaded. Check your connection, and reload the page."),
    );
  };

  // Sphinx takes a search hit's snippet from all of the page, and a glossary term's from the term alone.
  function textOfHit(html, anchor) {
    const article = new DOMParser().parseFromString(html, "text/html").querySelector("article");
    const unwanted = ".headerlink, .lab-hint, .minutes, mlirlab-frames, script, style, svg";
    article.querySelectorAll(unwanted).forEach((element) => element.remove());
    const place = (anchor && article.ownerDocument.getElementById(anchor.slice(1))) || article;
    return place.matches("dt") ? `${place.textContent}: ${place.nextElementSibling.textContent}` : place.textContent;
  }

  addEventListener("DOMContentLoaded", () => {
    /* global Search, Scorer */
    if (typeof Search !== "undefined") {
      Search.htmlToText = textOfHit;
      // A term's entry in the glossary ties with the section that teaches it, which should come first.
      Scorer.score = ([page, , , , score]) => (page === "glossary" ? score - 0.5 : score);
    }
    if (!missing && document.querySelector(".solved[data-cells]")) {
      load("progress").then(({ showProgress }) => showProgress(), () => {}); // a book built without Node.js has none
    }
    for (const svg of missing ? [] : document.querySelectorAll(".lesson-map svg")) {
      load("diagram").then(({ diagramDownloads }) => svg.after(diagramDownloads(svg)), () => {});
    }
  }, { capture: true }); // before Sphinx's own listener, which starts the search
})();
