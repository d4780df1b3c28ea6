// A move is a change to some controls, or a function that gives one when its turn has come.

// Moves add up in order. Only a run of new values for one control is merged, so a drag builds no backlog.
export function nextMove(waiting) {
  const names = (move) => (typeof move === "function" ? null : Object.keys(move).join());
  let move = waiting.shift();
  while (waiting.length && names(move) && names(move) === names(waiting[0])) move = waiting.shift();
  return typeof move === "function" ? move() : move;
}

export function applyMove(state, move, texts) {
  let moved = state;
  for (const [name, before] of Object.entries(texts)) {
    if (move[name]) moved = followLines(moved, before, move[name], texts);
  }
  return Object.fromEntries(Object.entries({ ...moved, ...move }).filter(([, value]) => value !== null));
}

// A choice such as "line 12" means what stands on that line, wherever an edit moves it.
function followLines(state, before, after, texts) {
  const [old, now] = [before, after].map((text) => text.split("\n").map((line) => line.trim()));
  let [head, tail] = [0, 0];
  const shorter = Math.min(old.length, now.length);
  while (head < shorter && old[head] === now[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const follow = (at) => {
    if (at < head) return at;
    if (at >= old.length - tail) return at + now.length - old.length;
    const twins = (lines) => [...lines.keys()].filter((other) => other >= head && lines[other] === old[at]);
    return twins(now)[twins(old).indexOf(at)] ?? at;
  };
  const renamed = (text) => text.replace(/\bline (\d+)/, (_, line) => `line ${follow(line - 1) + 1}`);
  const entries = Object.entries(state);
  return Object.fromEntries(entries.map(([name, value]) => [renamed(name), name in texts ? value : renamed(value)]));
}
