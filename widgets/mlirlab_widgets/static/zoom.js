// A picture grows and shrinks with its buttons, with Ctrl and the wheel, or with + and -. Dragging pans it.
const FACTORS = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 };

export function makeZoomable(root) {
  root.addEventListener("click", (event) => {
    const button = event.target.closest("[data-zoom]");
    if (button) zoom(button.closest(".zoomable").querySelector(".picture"), FACTORS[button.dataset.zoom]);
  });
  root.addEventListener("keydown", (event) => {
    const isOurs = event.target.matches(".picture") && !event.ctrlKey && !event.metaKey;
    if (isOurs && event.key in FACTORS) zoom(event.target, FACTORS[event.key]);
  });
  root.addEventListener(
    "wheel",
    (event) => {
      const picture = event.target.closest(".picture");
      if (!picture || !event.ctrlKey) return;
      event.preventDefault();
      zoom(picture, Math.exp(-event.deltaY / 300));
    },
    { passive: false },
  );
  root.addEventListener("pointerdown", pan);
}

// The middle of what is shown stays in the middle.
function zoom(picture, factor) {
  const svg = picture.querySelector("svg");
  const before = svg.getBoundingClientRect().width;
  const width = Math.min(Math.max(before * factor, 120), 20000);
  const [x, y] = [picture.clientWidth / 2, picture.clientHeight / 2];
  const [left, top] = [picture.scrollLeft + x, picture.scrollTop + y];
  Object.assign(svg.style, { width: `${width}px`, minWidth: "0", maxWidth: "none" });
  picture.scrollTo({ left: (left * width) / before - x, top: (top * width) / before - y, behavior: "instant" });
}

function pan(start) {
  const picture = start.target.closest(".picture");
  if (!picture || start.pointerType !== "mouse" || start.button !== 0 || !start.target.closest("svg")) return;
  const [left, top] = [picture.scrollLeft + start.clientX, picture.scrollTop + start.clientY];
  const done = new AbortController();
  const follow = (event) => {
    if (Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < 4) return;
    picture.setPointerCapture(event.pointerId); // so that the end of a drag is no click on a node
    picture.scrollTo({ left: left - event.clientX, top: top - event.clientY, behavior: "instant" });
  };
  window.addEventListener("pointermove", follow, { signal: done.signal });
  window.addEventListener("pointerup", () => done.abort(), { signal: done.signal });
}
