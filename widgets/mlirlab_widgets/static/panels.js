// Brings the page in line with a frame's tree of panels, and touches only those that have changed.
import { equipDiagram } from "./diagram.js";
import { make, reveal, setChildren } from "./dom.js";
import { paintHeat } from "./heat.js";
import { startScene } from "./scene.js";

// Scroll a long panel to what it is about, or else to its first mark.
export function revealMark(panel) {
  const marked = panel.querySelector(".focus, .definition") ?? panel.querySelector(".wrong, .write, .copy, .good");
  if (marked) reveal(marked, !marked.closest(".code")); // code is read from the start of its lines
}

function leaf(html, old, settle) {
  if (old?.source === html) return old;
  const element = make("div", { className: "panel", innerHTML: html, source: html });
  element.querySelectorAll(".heat").forEach(paintHeat);
  element.querySelectorAll(".zoomable").forEach(equipDiagram);
  const { scrollTop = 0, scrollLeft = 0 } = old?.querySelector(".scrolls") ?? {};
  settle.push(() => {
    element.querySelector(".scrolls")?.scrollTo(scrollLeft, scrollTop);
    element.querySelectorAll(".scene").forEach(startScene);
    revealMark(element);
  });
  return element;
}

function box(node, old, settle, editors) {
  if (node.kind === "editor" && editors.has(node.name)) {
    const editor = editors.get(node.name);
    showPanels(editor.preview, node.children, settle, editors);
    return editor.place;
  }
  const tag = node.kind === "details" ? "details" : "div";
  const element = old?.kind === node.kind ? old : make(tag, { kind: node.kind, className: node.kind });
  const summary = node.kind === "details" ? [element.querySelector("summary") ?? make("summary")] : [];
  summary.forEach((heading) => (heading.textContent = node.summary));
  const children = showPanels(element, node.children, settle, editors, summary);
  if (node.kind === "row") children.forEach((child, at) => child.style.setProperty("--weight", node.weights[at] ?? 1));
  element.links = node.links ?? [];
  element.classList.toggle("linked", element.links.length > 0);
  return element;
}

// `settle` collects what can only be done once the elements are in the page.
export function showPanels(parent, nodes, settle, editors, leading = []) {
  const old = [...parent.children].slice(leading.length);
  const children = nodes.map((node, at) =>
    typeof node === "string" ? leaf(node, old[at], settle) : box(node, old[at], settle, editors),
  );
  setChildren(parent, [...leading, ...children]);
  return children;
}
