// What a reader has typed, in localStorage. Each widget has its own entry, so two tabs do not undo each other.
// An entry is { version, record, solved }; widgets/mlirlab_widgets/static/keeping.js describes the record.
const VERSION = 1;
const NOT_STORED = "This browser does not store your work, so it is lost when you leave. Download it or copy it first.";
const UNREADABLE = "Some work on this page was stored in a form that this edition cannot read. It is left as it is, and changes to those widgets are not stored.";

export const ROOT = new URL("..", import.meta.url);
export const PAGE = location.pathname.slice(ROOT.pathname.length).replace(/\.html$/, "") || "index";

const entries = new Map(); // this page's, so that they can be downloaded even if they cannot be stored
const keyOf = (page, cell) => `mlirlab:${ROOT.pathname}${page}#${cell}`;

function warn(text) {
  const banner = document.querySelector(".not-stored") ?? document.body.appendChild(document.createElement("div"));
  Object.assign(banner, { className: "not-stored", role: "alert", textContent: text });
}

// Null if there is none, and undefined if there is one that must be left alone.
export function stored(page, cell) {
  let text;
  try {
    text = localStorage.getItem(keyOf(page, cell));
  } catch {
    return null;
  }
  try {
    const entry = JSON.parse(text);
    return entry === null || entry.version === VERSION ? entry : undefined;
  } catch {
    return undefined;
  }
}

export function load(cell) {
  if (!entries.has(cell)) entries.set(cell, stored(PAGE, cell));
  if (entries.get(cell) === undefined) warn(UNREADABLE);
  return entries.get(cell)?.record;
}

export function store(cell, record, solved = false) {
  const entry = record ? { version: VERSION, record, solved } : null;
  entries.set(cell, entry);
  if (stored(PAGE, cell) === undefined) return;
  try {
    if (entry) localStorage.setItem(keyOf(PAGE, cell), JSON.stringify(entry));
    else localStorage.removeItem(keyOf(PAGE, cell));
  } catch {
    if (entry) warn(NOT_STORED);
  }
}

export function answerIn(record) {
  return record?.edits.answer ?? record?.state.answer;
}
