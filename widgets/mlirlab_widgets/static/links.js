// Lines across the gap of a row, from a key in its first panel to a key in its last.
import { withKey } from "./pointing.js";

const SVG = "http://www.w3.org/2000/svg";

function anchor(panel, key, side, origin) {
  const [element] = withKey(panel, key);
  const frame = element?.closest(".scrolls")?.getBoundingClientRect();
  const [box] = element?.getClientRects() ?? [];
  if (!frame || !box) return null;
  const y = Math.max(frame.top, Math.min(frame.bottom, box.top + Math.min(box.height / 2, 10)));
  return [frame[side] - origin.left, y - origin.top];
}

export function drawLinks(row) {
  row.querySelector(":scope > .links")?.remove();
  const [first, last] = [row.firstElementChild, row.lastElementChild];
  if (!first) return;
  const origin = row.getBoundingClientRect();
  const overlay = document.createElementNS(SVG, "svg");
  overlay.setAttribute("class", "links");
  overlay.setAttribute("aria-hidden", "true");
  for (const [from, to, tone] of row.links) {
    const [start, end] = [anchor(first, from, "right", origin), anchor(last, to, "left", origin)];
    const path = overlay.appendChild(document.createElementNS(SVG, "path"));
    path.setAttribute("class", `link ${tone ?? "muted"}`);
    path.dataset.keys = `${from} ${to}`;
    // When the panels have wrapped there is no gap to draw in, but the two ends still light up together.
    if (start && end && start[0] < end[0]) {
      const middle = (start[0] + end[0]) / 2;
      path.setAttribute("d", `M${start} C${middle},${start[1]} ${middle},${end[1]} ${end} m-5,-3 l5,3 l-5,3`);
    }
  }
  row.append(overlay);
}
