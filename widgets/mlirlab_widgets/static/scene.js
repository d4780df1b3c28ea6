// Plays a scene. All of its steps are in the page, so stepping never asks the kernel.
import { labelled, make } from "./dom.js";
import { layOut } from "./stage.js";

const BEAT = 1500; // milliseconds for each step of Play
const BADGE = 13; // the radius of a number on an arrow
const NO_STEP = { caption: "Nothing has run yet.", lines: [], touches: [] };

function shape(parent, tag, attributes, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// Each array's values, and which of them are wrong, after so many steps.
function memoryAfter(data, count) {
  const memory = data.arrays.map((array) => ({ values: [...array.values], wrong: new Set(), exists: !array.isNew }));
  for (const step of data.steps.slice(0, count)) {
    for (const touch of step.touches) {
      const state = memory[touch.array];
      const wrong = new Set(touch.wrong);
      state.exists = true;
      touch.cells.forEach((cell, at) => {
        if (!touch.writes) return;
        state.values[cell] = touch.values[at];
        state.wrong[wrong.has(cell) ? "add" : "delete"](cell);
      });
    }
    for (const [array, cell] of step.spoiled ?? []) memory[array].wrong.add(cell);
    if (step.spoiled) memory.forEach((state) => (state.exists = true));
  }
  return memory;
}

function cellBox(place, cell) {
  const { columns } = place.array;
  return [place.left + (cell % columns) * place.across, place.y + Math.floor(cell / columns) * place.down];
}

function marksOf(touches, state) {
  const marks = state.values.map(() => new Set());
  for (const touch of touches) {
    for (const cell of touch.cells) marks[cell].add(touch.writes ? "written" : "got");
    for (const cell of [...(touch.writes ? [] : (touch.wrong ?? [])), ...(touch.contested ?? [])]) marks[cell].add("misread");
  }
  for (const cell of state.wrong) marks[cell].add("spoiled");
  return marks.map((each) => [...each].join(" "));
}

// A heat map has one path for each shade, and an outline around the cells of each mark.
function drawHeat(group, place, state, marks) {
  const numbers = state.values.map(Number);
  const finite = numbers.filter(Number.isFinite);
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  const paths = new Map();
  const add = (classes, piece) => paths.set(classes, (paths.get(classes) ?? "") + piece);
  const { across: size, array: { columns } } = place;
  numbers.forEach((number, cell) => {
    const [x, y] = cellBox(place, cell);
    const shade = Number.isFinite(number) ? 1 + Math.round((5 * (number - low)) / (high - low || 1)) : 0;
    add(`spot shade${shade} ${marks[cell]}`, `M${x},${y}h${size}v${size}h${-size}z`);
    for (const mark of ["got", "written", "misread"].filter((each) => marks[cell].includes(each))) {
      const ends = (other, isEdge) => isEdge || !marks[other]?.includes(mark);
      if (ends(cell - columns)) add(`rim ${mark}`, `M${x},${y}h${size}`);
      if (ends(cell + columns)) add(`rim ${mark}`, `M${x},${y + size}h${size}`);
      if (ends(cell - 1, cell % columns === 0)) add(`rim ${mark}`, `M${x},${y}v${size}`);
      if (ends(cell + 1, (cell + 1) % columns === 0)) add(`rim ${mark}`, `M${x + size},${y}v${size}`);
    }
  });
  const layer = ([classes]) => classes.startsWith("rim") + classes.startsWith("rim misread");
  for (const [classes, d] of [...paths].sort((a, b) => layer(a) - layer(b))) shape(group, "path", { class: classes, d });
}

function drawArray(svg, place, state, touches) {
  const { array, across, down } = place;
  const group = shape(svg, "g", { class: `cells${array.frozen ? " frozen" : ""}${state.exists ? "" : " unborn"}` });
  const marks = marksOf(touches, state);
  if (place.isHeat) drawHeat(group, place, state, marks);
  for (const [cell, value] of place.isHeat ? [] : state.values.entries()) {
    const [x, y] = cellBox(place, cell);
    const one = shape(group, "g", { class: `cell ${marks[cell]}${value === "?" ? " unset" : ""}` });
    shape(one, "rect", { x: x + 2, y: y + 2, width: across - 4, height: down - 4, rx: down / 6 });
    const size = Math.max(13, Math.round(down * 0.42));
    shape(one, "text", { x: x + across / 2, y: y + down / 2 + size * 0.36, "font-size": size }, state.exists ? value : "");
  }
  // The labels go outwards from the cells: a slice's bracket, a note, and the names.
  const [way, edge] = place.side === "top" ? [1, place.y + place.height] : [-1, place.y];
  const middle = place.side === "left" ? place.x + place.width / 2 : place.left + (array.columns * across) / 2;
  const line = (from, height) => edge + (way > 0 ? from + height - 5 : -from - 6);
  const lane = array.hasSlices && array.rows === 1 ? 26 : 0;
  const slices = lane ? touches.filter((touch) => touch.slice).map((touch) => touch.slice) : [];
  for (const [name, first, last] of slices.filter((slice, at) => slices.slice(0, at).every((other) => other[2] < slice[1]))) {
    const [from, to] = [place.left + first * across + 3, place.left + (last + 1) * across - 3];
    shape(group, "path", { class: "bracket", d: `M${from},${edge + way}v${5 * way}H${to}v${-5 * way}` });
    shape(group, "text", { class: "name small", x: (from + to) / 2, y: line(6, 19) }, name);
  }
  const fitted = (text, letter) => (text.length * letter > place.width + 1 ? `${text.slice(0, Math.floor(place.width / letter) - 1)}…` : text);
  const [nameAt, noteAt] = way > 0 ? [lane, lane + 22] : [lane + (place.note ? 17 : 0), lane];
  shape(group, "text", { class: `name${place.letter < 9 ? " small" : ""}`, x: middle, y: line(nameAt, 23) }, fitted(array.name, place.letter));
  if (place.note) shape(group, "text", { class: "aside", x: middle, y: line(noteAt, 17) }, fitted(place.note, 6.6));
  return group;
}

// One arrow for each of a few cells, and one for all the cells of a larger touch.
function arrowsOf(data, touches, { places, pills }) {
  const arrows = new Map();
  const few = touches.reduce((total, touch) => total + (touch.cells.length <= 2 ? touch.cells.length : 0), 0) <= 8;
  const isOverwritten = (read) => touches.some((each) => each.writes && each.array === read.array && `${each.cells}` === `${read.cells}`);
  for (const touch of touches) {
    if (!touch.writes && !touch.wrong && touch.cells.length > 2 && isOverwritten(touch)) continue; // the write's arrow will do
    const [place, pill] = [places.get(data.arrays[touch.array]), pills.get(data.actors[touch.actor])];
    if (!place || !pill) continue;
    const isSingle = few && touch.cells.length <= 2 && !place.isHeat;
    for (const cells of isSingle ? touch.cells.map((cell) => [cell]) : [touch.cells]) {
      const isWrong = cells.some((cell) => touch.wrong?.includes(cell) || touch.contested?.includes(cell));
      const key = [touch.array, pill.x, touch.writes, isSingle ? cells : isWrong];
      const value = isSingle ? touch.values[touch.cells.indexOf(cells[0])] : null;
      const arrow = arrows.get(`${key}`) ?? { place, pill, cells: [], value, isWrong, writes: Boolean(touch.writes) };
      arrows.set(`${key}`, { ...arrow, cells: [...arrow.cells, ...cells], rewire: arrow.rewire ?? touch.rewire });
    }
  }
  const all = [...arrows.values()].filter((arrow) => arrow.cells.length);
  for (const arrow of all) {
    const xs = arrow.cells.map((cell) => cellBox(arrow.place, cell)[0] + arrow.place.across / 2);
    arrow.x = (Math.min(...xs) + Math.max(...xs)) / 2;
  }
  // Ends that would meet are moved apart, in the order that keeps their arrows from crossing.
  const offset = (arrow, meets, apart, room) => {
    const rivals = all.filter(meets).sort((a, b) => a.x - b.x || a.pill.x - b.pill.x || a.writes - b.writes);
    return (rivals.indexOf(arrow) - (rivals.length - 1) / 2) * Math.min(apart, room / rivals.length);
  };
  return all.map((arrow) => {
    const { place, pill } = arrow;
    const atPill = offset(arrow, (other) => other.pill === pill && other.place.side === place.side, 28, place.side === "left" ? 30 : pill.width - 12);
    const atCell = offset(arrow, (other) => other.place === place && Math.abs(other.x - arrow.x) < 8, 28, Math.max(30, place.across * 1.2));
    let points;
    if (place.side === "left") {
      const [from, to] = [[place.left - 1, place.y + place.height / 2 + atPill * 1.6], [pill.x + pill.width + 2, pill.y + atPill]];
      points = [from, [from[0] - 20, from[1]], [to[0] + 20, to[1]], to, to];
    } else {
      const way = place.side === "bottom" ? 1 : -1;
      const from = [arrow.x + atCell, way > 0 ? place.y + place.height + 2 : place.y - 2];
      const bend = [pill.x + pill.width / 2 + atPill, way > 0 ? pill.top - 10 : pill.bottom + 10];
      const middle = (from[1] + bend[1]) / 2;
      points = [from, [from[0], middle + 6 * way], [bend[0], middle - 6 * way], bend, [bend[0], pill.y - 19 * way]];
    }
    return { ...arrow, points };
  });
}

function along([a, b, c, d], t) {
  return [0, 1].map((axis) => (1 - t) ** 3 * a[axis] + 3 * t * (1 - t) ** 2 * b[axis] + 3 * t * t * (1 - t) * c[axis] + t ** 3 * d[axis]);
}

function drawArrows(svg, arrows, moves) {
  const groups = arrows.map(({ points, writes, isWrong }) => {
    const group = shape(svg, "g", { class: `arrow ${isWrong ? "bad" : writes ? "out" : "in"}` });
    const [a, b, c, d, e] = points;
    const [tip, back] = writes ? [a, b] : [e, `${d}` === `${e}` ? c : d];
    const angle = (Math.atan2(tip[1] - back[1], tip[0] - back[0]) * 180) / Math.PI;
    shape(group, "path", { class: "shaft", d: `M${a}C${b} ${c} ${d}L${e}` });
    shape(group, "path", { class: "head", d: "M2,0l-11,-6v12z", transform: `translate(${tip})rotate(${angle})` });
    return group;
  });
  const taken = [];
  const isCrowd = arrows.some((arrow) => arrow.pill !== arrows[0].pill);
  arrows.forEach(({ points, value, writes, place }, at) => {
    if (value === null || (place.side === "left" && value.length > 3)) return;
    const half = Math.max(BADGE, value.length * 4.4 + 5);
    const clearance = (t) => Math.min(4, ...taken.map(([x, y, other]) => Math.max(Math.abs(along(points, t)[0] - x) - half - other, Math.abs(along(points, t)[1] - y) - 2 * BADGE)));
    const stops = place.side === "left" ? [0.5] : writes || isCrowd ? [0.75, 0.62, 0.5, 0.36, 0.95] : [0.3, 0.5, 0.7, 0.9, 0.2];
    const t = stops.reduce((best, each) => (clearance(each) > clearance(best) ? each : best));
    if (clearance(t) < -3) return; // the caption has the number
    const [x, y] = along(points, t);
    taken.push([x, y, half]);
    const badge = shape(svg, "g", { class: `${groups[at].getAttribute("class")} badge`, transform: `translate(${x},${y})` });
    shape(badge, "rect", { x: -half, y: -BADGE, width: 2 * half, height: 2 * BADGE, rx: BADGE });
    shape(badge, "text", { y: 5 }, value);
    const trip = [0, 0.2, 0.4, 0.6, 0.8, 1].map((share) => along(points, writes ? 1 - share * (1 - t) : share * t));
    const frames = trip.map(([left, top], stop) => ({ transform: `translate(${left}px,${top}px)`, opacity: stop ? 1 : 0 }));
    if (moves) badge.animate(frames, { duration: 500, delay: writes ? 450 : 0, fill: "backwards", easing: "ease-out" });
  });
  return groups;
}

// Dropping `handle` on one of the `targets` flips the switch to that target's version.
function draggable(handle, targets, figure) {
  if (!targets.length) return;
  const svg = handle.ownerSVGElement;
  handle.classList.add("grab");
  handle.onpointerdown = (down) => {
    down.preventDefault();
    handle.setPointerCapture(down.pointerId);
    const hints = targets.map(({ x, y, width, height }) => shape(svg, "rect", { class: "target", x, y, width, height, rx: 10 }));
    const origin = svg.getBoundingClientRect();
    const spot = (event) => [event.clientX - origin.left, event.clientY - origin.top];
    const string = shape(svg, "path", { class: "target" });
    handle.onpointermove = (event) => string.setAttribute("d", `M${spot(down)}L${spot(event)}`);
    handle.onpointerup = handle.onpointercancel = (event) => {
      const [x, y] = spot(event);
      for (const element of [...hints, string]) element.remove();
      handle.onpointermove = handle.onpointerup = handle.onpointercancel = null;
      const hit = targets.findLast((box) => x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height);
      if (event.type === "pointerup") figure.querySelectorAll(".drop")[hit?.version]?.click();
    };
  };
}

function drawScene(figure, svg, data, count, moves) {
  const step = data.steps[count - 1] ?? NO_STEP;
  const width = Math.max(280, Math.min(figure.clientWidth || 760, 900));
  const stage = layOut(data, step, width);
  const touches = step.touches.filter((touch) => !touch.quiet);
  svg.replaceChildren();
  svg.tallest = Math.max(svg.drawnAt === width ? svg.tallest : 0, stage.height); // the caption holds still
  svg.drawnAt = width;
  Object.entries({ width, height: svg.tallest }).forEach(([name, value]) => svg.setAttribute(name, value));
  for (const { x, y, width: across, height, label, isTop } of stage.boxes) {
    shape(svg, "rect", { class: "place", x, y, width: across, height, rx: 14 });
    if (label) shape(svg, "text", { class: "aside start", x: x + 12, y: isTop ? y + 20 : y + height - 10 }, label);
  }
  const active = touches.map((touch) => stage.pills.get(data.actors[touch.actor]));
  const pills = [...new Set(stage.pills.values())];
  for (const pill of pills) {
    const group = shape(svg, "g", { class: `pill${active.includes(pill) ? " active" : ""}` });
    shape(group, "rect", { x: pill.x, y: pill.y - 17, width: pill.width, height: 34, rx: 17 });
    shape(group, "text", { x: pill.x + pill.width / 2, y: pill.y + 5 }, pill.label);
  }
  const rooms = [...stage.boxes, ...pills.map((pill) => ({ ...pill, x: pill.x - 5, y: pill.y - 22, width: pill.width + 10, height: 44 }))];
  memoryAfter(data, count).forEach((state, number) => {
    const place = stage.places.get(data.arrays[number]);
    if (!place) return;
    const group = drawArray(svg, place, state, touches.filter((touch) => touch.array === number));
    const homes = rooms.map((room) => ({ ...room, version: place.array.homes[room.depth] }));
    if (homes.some((home) => home.version !== undefined)) draggable(group, homes, figure);
  });
  const arrows = arrowsOf(data, touches, stage);
  drawArrows(svg, arrows, moves).forEach((group, at) => {
    const [name, version] = arrows[at].rewire ?? [];
    const goals = [...stage.places.values()].filter((place) => place.array.id === name);
    if (!goals.length) return;
    const [x, y] = arrows[at].points[0];
    shape(group, "path", { class: "reach", d: group.firstChild.getAttribute("d") });
    if (!arrows[at].writes) shape(group, "circle", { class: "knob", cx: x, cy: y, r: 5 });
    shape(group, "title", {}, `Drag this arrow to ${name}`);
    draggable(group, goals.map((place) => ({ x: place.x - 8, y: place.y - 8, width: place.width + 16, height: place.height + 16, version })), figure);
  });
  if (stage.footnote) shape(svg, "text", { class: "aside", x: width / 2, y: stage.height - 4 }, stage.footnote);
  const said = figure.querySelector(".caption");
  if (said.innerHTML !== step.caption) said.innerHTML = step.caption;
  const listing = figure.querySelector(".summary");
  [...listing.children].forEach((line, number) => line.classList.toggle("now", step.lines.includes(number)));
  const line = listing.querySelector(".now") ?? listing.querySelector("mark");
  if (line) listing.scrollTop = line.offsetTop - listing.clientHeight / 2;
}

// The step that the reader has moved to is kept by the widget, so it stays when the switch is flipped.
export function startScene(figure) {
  const data = JSON.parse(figure.dataset.scene);
  const widget = figure.getRootNode();
  data.arrays.forEach((array, number) => {
    const touches = data.steps.flatMap((step) => step.touches).filter((touch) => touch.array === number);
    array.digits = [...array.values, ...touches.flatMap((touch) => touch.values)].reduce((longest, value) => Math.max(longest, value.length), 1);
    array.hasSlices = touches.some((touch) => touch.slice);
  });
  const kept = data.follows ? -1 : data.steps.findIndex((step) => step.key === widget.sceneStep);
  const range = make("input", { type: "range", min: 0, max: data.steps.length });
  range.value = kept < 0 ? data.at : kept + 1;
  const play = make("button", { className: "play" }, "▶ Play");
  const position = make("span", { className: "label" });
  const bar = make("div", { className: "player" }, play, labelled(range, "Step"), position);
  const svg = shape(figure, "svg", { "aria-hidden": true });
  figure.prepend(bar, svg);
  let timer = null;
  const show = (moves) => {
    drawScene(figure, svg, data, Number(range.value), moves && !matchMedia("(prefers-reduced-motion: reduce)").matches);
    position.textContent = range.ariaValueText = `step ${range.value} of ${range.max}`;
  };
  const stop = () => {
    timer = clearInterval(timer);
    play.textContent = "▶ Play";
  };
  const go = (count, moves) => {
    range.value = count;
    widget.sceneStep = data.steps[count - 1]?.key;
    show(moves);
    if (count >= data.steps.length || !figure.isConnected) stop();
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
  let width = figure.clientWidth;
  new ResizeObserver(() => width === (width = figure.clientWidth) || requestAnimationFrame(() => show(false))).observe(figure);
  show(false);
}
