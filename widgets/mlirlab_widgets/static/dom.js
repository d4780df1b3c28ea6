// Small helpers for building and updating elements.

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function labelled(element, label) {
  element.setAttribute("aria-label", label);
  return element;
}

// Unlike replaceChildren this leaves elements that stay where they are, so they keep focus and a drag.
export function setChildren(parent, children) {
  for (const old of [...parent.children]) {
    if (!children.includes(old)) old.remove();
  }
  children.forEach((child, position) => {
    if (parent.children[position] !== child) parent.insertBefore(child, parent.children[position] ?? null);
  });
}

// Scroll the element's own panel, and never the page.
export function reveal(element, sideways = true) {
  const panel = element.closest(".scrolls");
  if (!panel) return;
  const outer = panel.getBoundingClientRect();
  const inner = element.getBoundingClientRect();
  if (inner.height < outer.height && (inner.top < outer.top || inner.bottom > outer.bottom)) {
    panel.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 3;
  }
  if (sideways && inner.width < outer.width && (inner.left < outer.left || inner.right > outer.right)) {
    panel.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  }
}
