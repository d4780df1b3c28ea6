// @ts-check
// The row under a diagram. It says where the diagram goes on out of sight, shows all of it, and saves it.
import { make } from "./dom.js";
import { downloadButtons } from "./download.js";

const SLACK = 6; // pixels; a diagram's own margin may be out of sight

/**
 * In a page a diagram takes the page's colours and the reader's zoom. A file has neither.
 * @param {SVGSVGElement} svg
 */
function diagramAsFile(svg) {
  const copy = /** @type {SVGSVGElement} */ (svg.cloneNode(true));
  copy.setAttribute("style", "background:#fff");
  copy.setAttribute("color", "#1f2328");
  return new XMLSerializer().serializeToString(copy);
}

/** @param {SVGSVGElement} svg */
export const diagramDownloads = (svg) => downloadButtons(() => diagramAsFile(svg), "diagram");

/** @param {HTMLElement} picture */
function hiddenSides({ scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight }) {
  const beyond = {
    above: scrollTop,
    below: scrollHeight - clientHeight - scrollTop,
    left: scrollLeft,
    right: scrollWidth - clientWidth - scrollLeft,
  };
  return Object.entries(beyond).filter(([, pixels]) => pixels > SLACK).map(([side]) => side);
}

/** @param {HTMLElement} frame the element that panels.picture makes */
export function equipDiagram(frame) {
  const picture = /** @type {HTMLElement} */ (frame.querySelector(".picture"));
  const svg = /** @type {SVGSVGElement} */ (picture.querySelector("svg"));
  const toggle = make("button", { className: "more", hidden: true });
  /** @type {Record<string, string>} */
  const arrows = { above: "↑", below: "↓", left: "←", right: "→" };
  const update = () => {
    const sides = hiddenSides(picture);
    const isWhole = picture.classList.contains("whole");
    picture.dataset.more = sides.join(" ");
    toggle.hidden = !sides.length && !isWhole;
    toggle.textContent = isWhole ? "Show it as before" : `More ${sides.map((side) => arrows[side]).join("")} Show all`;
    toggle.title = isWhole ? "" : "Part of this diagram is out of sight. Scroll it, or show all of it.";
  };
  toggle.onclick = () => {
    svg.style.width = svg.style.minWidth = ""; // the reader's zoom
    picture.classList.toggle("whole");
    update();
  };
  const row = /** @type {HTMLElement} */ (frame.querySelector(".zoom"));
  row.prepend(toggle);
  row.append(diagramDownloads(svg));
  picture.addEventListener("scroll", update);
  const sizes = new ResizeObserver(() => requestAnimationFrame(update));
  [picture, svg].forEach((element) => sizes.observe(element));
}
