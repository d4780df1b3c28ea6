// What a reader has typed, in localStorage. Each widget has its own entry, so two tabs do not undo each other.
// An entry is { version, record, solved, downloaded }; widgets/mlirlab_widgets/static/keeping.js describes the record.
import { workOf } from "./keeping.js";

const VERSION = 2;
const NOT_STORED = "This browser does not store your work, so it is lost when you leave. Download it or copy it first.";
const UNREADABLE = "Some work on this page was stored in a form that this edition cannot read. It is left as it is, and changes to those widgets are not stored.";

export const ROOT = new URL("..", import.meta.url);
export const PAGE = location.pathname.slice(ROOT.pathname.length).replace(/\.html$/, "") || "index";

const PREFIX = `mlirlab:${ROOT.pathname}`;
const unstored = new Map(); // by key, the entries that could not be stored, so that they can still be downloaded
const keyOf = (page, cell) => `${PREFIX}${page}#${cell}`;
let persistence;

function warn(text) {
  const banner = document.querySelector(".not-stored") ?? document.body.appendChild(document.createElement("div"));
  Object.assign(banner, { className: "not-stored", role: "alert", textContent: text });
}

function attempt(action, otherwise) {
  try {
    return action();
  } catch {
    return otherwise;
  }
}

// Null if there is none, and undefined if there is one that must be left alone.
function read(key) {
  const text = attempt(() => localStorage.getItem(key), null);
  const entry = attempt(() => JSON.parse(text));
  // Version 1 marked the answers of a loaded notebook as checked before they had run, even an endless loop.
  if (entry?.version === 1 && !entry.solved && entry.record?.origin === undefined) delete entry.record?.state?.check;
  return entry === null || [1, VERSION].includes(entry?.version) ? entry : undefined;
}

export const stored = (page, cell) => unstored.get(keyOf(page, cell)) ?? read(keyOf(page, cell));

// The page and the cell of every entry.
export function places() {
  const keys = new Set([...attempt(() => Object.keys(localStorage), []), ...unstored.keys()]);
  const ours = [...keys].filter((key) => key.startsWith(PREFIX)).sort();
  return ours.map((key) => key.slice(PREFIX.length).split("#")).map(([page, cell]) => ({ page, cell }));
}

export function load(cell, page = PAGE) {
  if (read(keyOf(page, cell)) === undefined) warn(UNREADABLE);
  return stored(page, cell)?.record;
}

export function store(cell, record, facts = {}, page = PAGE) {
  const [key, old] = [keyOf(page, cell), stored(page, cell)];
  const entry = { version: VERSION, record, solved: false, downloaded: old?.downloaded && workOf(old.record) === workOf(record), ...facts };
  unstored.delete(key);
  try {
    if (read(key) === undefined) unstored.set(key, record && entry);
    else if (record) localStorage.setItem(key, JSON.stringify(entry));
    else localStorage.removeItem(key);
  } catch {
    unstored.set(key, record && entry);
    if (record) warn(NOT_STORED);
  }
  if (record) persistence ??= navigator.storage?.persist?.().catch(() => false);
  dispatchEvent(new Event("mlirlab-stored"));
}

export function answerIn(record) {
  return record?.edits?.answer ?? record?.state?.answer;
}

// Whether the browser holds the only copy of an answer or a text on this page.
export function hasOnlyCopy(page) {
  return places().some((place) => {
    const { record, downloaded } = (place.page === page && stored(page, place.cell)) || {};
    const texts = { ...record?.edits, ...record?.aside, ...record?.history };
    return !downloaded && (Object.keys(texts).length || (place.cell?.startsWith("answer-") && answerIn(record)));
  });
}
