// Plays a scene. Python has drawn every step, so this only steps, animates and drags.
import { labelled, make } from "./dom.js";
import { downloadButtons } from "./download.js";
import { followFigureLink, lectureButtons } from "./lecture.js";

const BEAT = 1500; // milliseconds for each step of Play
const MOST_ZOOM = 1.5;

function shape(parent, tag, attributes) {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Dropping a handle on one of its targets flips the switch to that target's version.
function letDrag(svg, figure) {
  const handleOf = (event) => event.target.closest(".grab");
  svg.addEventListener("touchstart", (event) => handleOf(event) && event.preventDefault(), { passive: false }); // or the page would scroll
  svg.onpointerdown = (down) => {
    if (!handleOf(down)) return;
    down.preventDefault();
    svg.setPointerCapture(down.pointerId);
    const targets = JSON.parse(handleOf(down).dataset.targets);
    const hints = targets.filter((box) => box[4] >= 0).map(([x, y, width, height]) => shape(svg, "rect", { class: "target", x, y, width, height, rx: 10 }));
    const spot = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const [start, string] = [spot(down), shape(svg, "path", { class: "target" })];
    svg.onpointermove = (event) => string.setAttribute("d", `M${start.x},${start.y}L${spot(event).x},${spot(event).y}`);
    svg.onpointerup = svg.onpointercancel = (event) => {
      const { x, y } = spot(event);
      for (const element of [...hints, string]) element.remove();
      svg.onpointermove = svg.onpointerup = svg.onpointercancel = null;
      const hit = targets.findLast(([left, top, width, height]) => x >= left && x <= left + width && y >= top && y <= top + height);
      if (event.type === "pointerup") figure.querySelectorAll(".drop")[hit?.[4]]?.click();
    };
  };
}

function showStep(figure, svg, data, count, moves) {
  const [wide, narrow] = data.films;
  const film = (figure.clientWidth || wide.width) < 0.85 * data.wide ? narrow : wide;
  const step = data.steps[count];
  svg.setAttribute("viewBox", `0 0 ${film.width} ${film.height}`);
  svg.style.setProperty("--widest", `${film.width * MOST_ZOOM}px`);
  svg.style.setProperty("--height", `${film.height}px`);
  svg.innerHTML = film.steps[count].map((number) => data.pieces[number]).join("");
  for (const badge of moves ? svg.querySelectorAll(".badge") : []) {
    const trip = [{ transform: `translate(${badge.dataset.from})`, opacity: 0 }, { opacity: 1 }];
    badge.animate(trip, { duration: 500, delay: badge.matches(".out") ? 450 : 0, fill: "backwards", easing: "ease-out" });
  }
  const said = figure.querySelector(".caption");
  if (said.innerHTML !== step.caption) said.innerHTML = step.caption;
  const opener = figure.querySelector(".opener");
  const opens = step.opens ?? (film.folded.includes(count) ? data.opensThreads : null);
  Object.assign(opener, { hidden: !opens, textContent: opens?.label ?? "" }).dataset.set = JSON.stringify(opens?.click ?? {});
  const listing = figure.querySelector(".summary");
  [...listing.children].forEach((line, number) => line.classList.toggle("now", step.lines.includes(number)));
  const line = listing.querySelector(".now") ?? listing.querySelector("mark")?.parentElement;
  const pitch = parseFloat(getComputedStyle(listing).lineHeight); // no line is cut in half
  if (line) listing.scrollTop = line.offsetTop - pitch * Math.floor((listing.clientHeight - line.clientHeight) / 2 / pitch);
}

// The step that the reader has moved to is kept by the widget, so it stays when the switch is flipped.
export function startScene(figure) {
  const data = JSON.parse(figure.dataset.scene);
  const widget = figure.getRootNode();
  const last = data.steps.length - 1;
  const kept = data.follows ? -1 : data.steps.findIndex((step) => step.key === widget.sceneStep);
  const range = make("input", { type: "range", min: 0, max: last });
  range.value = kept < 0 ? data.at : kept;
  const play = make("button", { className: "play" }, "▶ Play");
  const position = make("span", { className: "label" });
  const svg = shape(figure, "svg", { "aria-hidden": true });
  const step = () => data.steps[range.value];
  let timer = null;
  const show = (moves) => {
    showStep(figure, svg, data, Number(range.value), moves && !matchMedia("(prefers-reduced-motion: reduce)").matches);
    position.textContent = range.ariaValueText = `step ${step().number} of ${data.steps[last].number}`;
  };
  const stop = () => {
    timer = clearInterval(timer);
    play.textContent = "▶ Play";
  };
  const go = (count, moves) => {
    range.value = count;
    widget.sceneStep = step().key;
    show(moves);
    if (count >= last || !figure.isConnected) stop();
  };
  range.oninput = () => {
    stop();
    go(Number(range.value), false);
  };
  play.onclick = () => {
    if (timer) return stop();
    play.textContent = "❚❚ Pause";
    timer = setInterval(() => go(Number(range.value) + 1, true), BEAT);
    go(widget.sceneStep === undefined || range.value === range.max ? 1 : Number(range.value) + 1, true);
  };
  const asFile = () => data.file.replace("<!---->", () => [...data.films[0].steps[range.value], step().foot].map((number) => data.pieces[number]).join(""));
  const player = {
    number: () => step().number,
    move: (by) => (stop(), go(Number(range.value) + by, by > 0)),
    goTo: (number) => go(Math.max(0, data.steps.findLastIndex((each) => each.number <= number)), false),
  };
  figure.prepend(make("div", { className: "player" }, play, labelled(range, "Step"), position), svg);
  figure.querySelector(".caption").after(make("button", { className: "opener", hidden: true }));
  figure.append(make("div", { className: "exports" }, ...lectureButtons(figure, player), downloadButtons(asFile, "scene")));
  figure.querySelector("mark")?.parentElement.classList.add("switched");
  letDrag(svg, figure);
  let width = figure.clientWidth;
  new ResizeObserver(() => width === (width = figure.clientWidth) || requestAnimationFrame(() => show(false))).observe(figure);
  show(false);
  followFigureLink(figure, player);
}
