// Where everything in a scene goes. There are bands from top to bottom: buffers that everyone sees, the
// actors, and buffers below them. Arrows bend only in the gaps between bands, and each name is on the far
// side of its cells, so no arrow crosses a label.

const PILL = 34; // its height
const GAP = 68; // between two bands
const PAD = 12; // inside a box
const SIZES = [48, 40, 34, 28, 24];
const TALLEST = 400; // a picture that would be taller gets smaller cells

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const most = (numbers) => Math.max(0, ...numbers);

// The size of an array with its labels. It is a heat map if its numbers would not be legible.
function measure(array, size, room) {
  const wide = Math.max(size, array.digits * Math.max(8, size * 0.24) + 6);
  const isHeat = array.isSampled || array.columns * wide > room || array.rows * size > (size > 24 ? 210 : 100) || (size === 24 && array.values.length > 24);
  const spot = Math.max(2, Math.min(size, Math.floor(Math.min(size * (size > 24 ? 3.6 : 2.7), room) / Math.max(array.rows, array.columns))));
  const [across, down] = isHeat ? [spot, spot] : [wide, size];
  const letter = size > 30 ? 9.8 : 8;
  const span = Math.max(array.columns * across, Math.min(room, array.name.length * letter));
  const note = size > 30 || array.note.length * 6.6 <= span ? array.note : "";
  const labels = 24 + (note ? 17 : 0) + (array.hasSlices && array.rows === 1 ? 26 : 0);
  const width = Math.max(span, Math.min(room, note.length * 6.6));
  return { array, isHeat, across, down, letter, note, labels, width, height: array.rows * down };
}

// Left to right with equal gaps, in the middle of `width`.
function spread(items, left, width, widest = 90) {
  const spare = width - sum(items.map((item) => item.width));
  const gap = Math.min(widest, spare / items.length);
  let x = left + (spare - gap * (items.length - 1)) / 2;
  for (const item of items) {
    item.x = x;
    x += item.width + gap;
  }
}

const needs = (items, gap) => sum(items.map((item) => item.width + gap)) - gap;

// As many arrays as fit in a band, beginning with those that the step touches.
function band(arrays, touched, size, width) {
  const needed = arrays.filter((array) => touched.has(array));
  const room = Math.min(width, Math.max(110, width / Math.max(1, needed.length) - 14));
  const kept = [];
  for (const array of [...needed, ...arrays.filter((each) => !touched.has(each))]) {
    const item = measure(array, size, size === SIZES.at(-1) ? Math.min(room, width / Math.max(1, needed.length) - 14) : room);
    if (touched.has(array) || needs([...kept, item], 14) <= width) kept.push(item);
  }
  return kept.sort((a, b) => arrays.indexOf(a.array) - arrays.indexOf(b.array));
}

// A pill, with the buffers that only its thread can see at its right.
function actorItem(actor, arrays, touched, size) {
  const full = actor.op ?? actor.folded ?? `${actor.kinds.at(-1)} ${actor.path.slice(actor.path.length > 1 ? 1 : 0).join(".")}`;
  const label = size > 28 || actor.op ? full : full.replace(/^threads? /, "T");
  const mine = actor.path.length && !actor.folded ? arrays.filter((array) => `${array.owner}` === `${actor.path}`) : [];
  const shown = mine.length > 2 ? [...mine.filter((array) => touched.has(array)), ...mine.filter((array) => !touched.has(array))] : mine;
  const own = shown.slice(0, Math.max(2, mine.filter((array) => touched.has(array)).length)).map((array) => measure({ ...array, note: "" }, Math.min(size, 40), 130));
  own.forEach((item, at) => (item.array = shown[at]));
  const pill = Math.max(48, label.length * 7.6 + 24);
  const height = own.length ? sum(own.map((item) => item.labels + item.height)) + 2 * PAD : PILL;
  return { actor, label, pill, own, height, width: own.length ? pill + 52 + most(own.map((item) => item.width)) + 2 * PAD : pill };
}

// The threads of one block are in a box, with the block's buffers under them.
function groupsOf(actors, data, touched, size, width) {
  const groups = new Map();
  for (const actor of actors) {
    const isNested = data.actors.some((other) => other.path.length > 1 && other.path[0] === actor.path[0]);
    const key = isNested ? actor.path[0] : actor;
    if (!groups.has(key)) groups.set(key, { path: isNested ? actor.path.slice(0, 1) : null, kind: actor.kinds?.[0], members: [] });
    groups.get(key).members.push(actor);
  }
  return [...groups.values()].map((group) => {
    const own = group.path ? data.arrays.filter((array) => `${array.owner}` === `${group.path}`) : [];
    const items = group.members.map((actor) => actorItem(actor, data.arrays.filter((array) => !own.includes(array)), touched, size));
    const low = band(own, touched, size, width - 2 * PAD);
    const inside = Math.max(needs(items, 8), needs(low, 14));
    return { ...group, items, low, width: group.path ? Math.max(inside, 70) + 2 * PAD : inside };
  });
}

// Ever smaller casts: everyone, the blocks at work, a few neighbours, and at last one pill for many threads.
function casts(actors, active) {
  const ordered = [...actors].sort((a, b) => a.path.length && b.path.length ? a.path[0] - b.path[0] || (a.path[1] ?? -1) - (b.path[1] ?? -1) : a.path.length - b.path.length);
  const [first = ordered[0]] = active;
  const around = (reach) => {
    const start = Math.max(0, Math.min(ordered.indexOf(first) - Math.floor(reach / 2), ordered.length - reach));
    return ordered.filter((actor, at) => active.includes(actor) || (at >= start && at < start + reach));
  };
  const block = ordered.filter((actor) => first.path.length > 1 && actor.path[0] === first.path[0]);
  const lists = [ordered, block, around(6), around(4), around(3), around(2), around(1)];
  const folded = { ...first, folded: `threads ${first?.path.at(-1)}–${active.at(-1)?.path.at(-1)}`, stands: active };
  return [...lists.filter((list) => list.length), ...(active.length > 1 ? [[folded]] : [])];
}

function arrange(data, step, width, size, cast) {
  const touched = new Set(step.touches.filter((touch) => !touch.quiet).map((touch) => data.arrays[touch.array]));
  const isNested = data.actors.some((actor) => actor.path.length > 1);
  const hasThreads = data.actors.some((actor) => actor.path.length);
  const shared = data.arrays.filter((array) => !array.owner.length);
  const goesLow = (array) => hasThreads && !isNested && array.isOutput && shared.some((other) => !other.isOutput);
  const inset = isNested ? PAD : 0;
  const top = band(shared.filter((array) => !goesLow(array)), touched, size, width - 2 * inset);
  const low = band(shared.filter(goesLow), touched, size, width);
  const groups = groupsOf(cast, data, touched, size, width - 2 * inset);
  const fits = Math.max(needs(top, 14), needs(low, 14), needs(groups, 8)) <= width - 2 * inset;
  const rows = [top, low, groups.flatMap((group) => group.low)].filter((items) => items.length);
  const height = sum(rows.map((items) => GAP + most(items.map((item) => item.height + item.labels)))) + most(groups.flatMap((group) => group.items.map((item) => item.height))) + 6 * inset;
  return { top, low, groups, inset, fits, height, hidden: shared.length - top.length - low.length };
}

function choose(data, step, width) {
  const active = [...new Set(step.touches.map((touch) => data.actors[touch.actor]))];
  const options = data.actors.length ? casts(data.actors, active) : [[]];
  let plan;
  for (const cast of options) {
    for (const size of SIZES) {
      if (cast.length > 12 && cast !== options.at(-1)) break;
      plan = { ...arrange(data, step, width, size, cast), cast };
      const all = [...plan.top, ...plan.low];
      const isLegible = !all.some((item) => item.isHeat && item.array.values.length <= 36);
      if (plan.fits && ((!plan.hidden && isLegible && plan.height <= TALLEST + 3 * plan.inset) || size === SIZES.at(-1))) return plan;
    }
  }
  return plan;
}

// `side` is where the arrows meet the array.
function put(items, side, y, places) {
  for (const item of items) {
    const left = item.x + (side === "left" ? 0 : (item.width - item.array.columns * item.across) / 2);
    places.set(item.array, Object.assign(item, { side, left, y: side === "bottom" ? y - item.height : y }));
  }
}

export function layOut(data, step, width) {
  const { top, low, groups, inset, hidden, cast } = choose(data, step, width);
  const [places, pills, boxes] = [new Map(), new Map(), []];
  const topEnd = (inset ? 30 : 2) + most(top.map((item) => item.height + item.labels));
  spread(top, inset, width - 2 * inset);
  put(top, "bottom", topEnd, places);
  const start = topEnd + (top.length ? GAP : 0) + inset;
  const end = start + most(groups.flatMap((group) => group.items.map((item) => item.height)));
  const under = (items) => (items.length ? GAP + most(items.map((item) => item.height + item.labels)) : 0);
  const depth = most(groups.map((group) => under(group.low)));
  const spare = (width - 2 * inset - needs(groups, 8)) / groups.length;
  for (const group of groups.filter((each) => each.path)) group.width += Math.max(0, Math.min(spare, 160));
  spread(groups, inset, width - 2 * inset, inset ? 12 : 60);
  for (const group of groups) {
    const pad = group.path ? PAD : 0;
    spread(group.items, group.x + pad, group.width - 2 * pad, 60);
    spread(group.low, group.x + pad, group.width - 2 * pad);
    put(group.low, "top", end + GAP, places);
    const kind = group.kind === "block" && group.width > 210 ? ": workgroup memory" : "";
    const label = `${group.kind} ${group.path}${group.low.length ? kind : ""}`;
    if (group.path) boxes.push({ x: group.x, y: start - PAD, width: group.width, height: end - start + depth + PAD + 32, label, depth: 1 });
    for (const item of group.items) {
      const [x, y] = [item.x + (item.own.length ? PAD : 0), (start + end) / 2];
      let next = y - item.height / 2 + PAD;
      for (const own of item.own) {
        own.x = x + item.pill + 52;
        put([own], "left", next + own.labels - 4, places);
        next += own.labels + own.height;
      }
      const pill = { x, y, width: item.pill, label: item.label, top: start, bottom: end, depth: item.actor.path.length };
      if (item.own.length) {
        pill.y = item.own.length > 1 ? y : item.own[0].y + item.own[0].height / 2;
        boxes.push({ x: item.x, y: y - item.height / 2, width: item.width, height: item.height, depth: pill.depth });
      }
      for (const actor of item.actor.stands ?? [item.actor]) pills.set(actor, pill);
    }
  }
  spread(low, 0, width);
  put(low, "top", end + GAP, places);
  let height = end + (inset ? depth + 32 + PAD : under(low)) + 4;
  const isGpu = data.actors.some((actor) => actor.kinds?.[0] === "block");
  if (inset) boxes.unshift({ x: 1, y: 1, width: width - 2, height: height - 2, label: isGpu ? "grid: global memory" : "all threads", isTop: true, depth: 0 });
  const absent = data.actors.filter((actor) => !cast.some((each) => each === actor || each.stands?.includes(actor)));
  const left = [[hidden, "array"], [absent.filter((actor) => actor.path.length).length, "thread"]].filter(([number]) => number);
  const footnote = left.map(([number, noun]) => `${number} more ${noun}${number > 1 ? "s" : ""}`).join(" and ");
  if (footnote) height += 20;
  return { places, pills, boxes, height, footnote: footnote && `Not shown: ${footnote}` };
}
