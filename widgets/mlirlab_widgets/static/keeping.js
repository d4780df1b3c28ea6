// What a view keeps on its shelf, so that it outlasts the page: edits, hints and predictions.
// A record is { origin, state, edits, history }: what it was given, its controls, its texts, and its earlier texts.
// An earlier text is { name, text, state, time }. Version 1 has `aside` in place of `history`, with one text per name.

// A hash of the title and the programs that the widget was given.
export function originOf(frame) {
  const text = JSON.stringify([frame.title, ...frame.controls.map((control) => control.default ?? "")].filter(Boolean));
  return [...text].reduce((hash, letter) => (Math.imul(hash, 31) + letter.codePointAt(0)) | 0, 0);
}

// An edit needs the other controls as they were. Without one, a new run starts afresh.
export function recordOf(origin, state, edits, history, kept) {
  const isEdited = Object.keys(edits).length > 0;
  const entries = Object.entries(state).filter(([name]) => isEdited || kept.includes(name));
  if (!isEdited && !entries.length && !history.length) return null;
  return { origin, state: Object.fromEntries(entries), edits, history };
}

// Oldest first, and each text only once.
export function joined(...histories) {
  const texts = histories.flat().filter((each) => typeof each?.text === "string" && each.text.trim());
  return texts.filter((each, at) => texts.findLastIndex((other) => other.text === each.text) === at);
}

export const asHistory = (texts, state) => Object.entries(texts ?? {}).map(([name, text]) => ({ name, text, state }));
export const historyOf = (record) => joined(record?.history, asHistory(record?.aside));
export const textsOf = (record) => joined(historyOf(record), asHistory(record?.edits));

// What the learner has typed or picked, apart from hints and the other controls.
export const workOf = (record) => JSON.stringify([record?.edits ?? {}, record?.state?.answer]);

// Another tab has stored `theirs`. This one has gone from `before` to `now`, with no new work.
export function withChanges(theirs, before, now, kept) {
  const isNew = ([name, value]) => kept.includes(name) && name !== "check" && value !== before?.state?.[name];
  const changes = Object.entries(now?.state ?? {}).filter(isNew);
  const has = (record, text) => historyOf(record).some((entry) => entry.text === text);
  const history = historyOf(theirs).filter(({ text }) => has(now, text) || !has(before, text));
  if (!theirs && !changes.length) return null;
  const state = { ...theirs?.state, ...Object.fromEntries(changes) };
  return { origin: theirs ? theirs.origin : now.origin, state, edits: theirs?.edits ?? {}, history };
}

// If the cell now gives another program, that one is shown, and the edit joins the history.
// A record with no origin, such as an answer from a notebook, fits any.
export function restored(record, origin) {
  if ((record?.origin ?? origin) !== origin) return { move: {}, history: textsOf(record) };
  return { move: { ...record?.state, ...record?.edits }, history: historyOf(record) };
}
