// What a view keeps on its shelf, so that it outlasts the page: edits, hints and predictions.
// A record is { origin, state, edits, aside }: what it was given, its controls, its texts, and texts set aside.

// A hash of the title and the programs that the widget was given.
export function originOf(frame) {
  const text = JSON.stringify([frame.title, ...frame.controls.map((control) => control.default ?? "")].filter(Boolean));
  return [...text].reduce((hash, letter) => (Math.imul(hash, 31) + letter.codePointAt(0)) | 0, 0);
}

// An edit needs the other controls as they were. Without one, a new run starts afresh.
export function recordOf(origin, state, edits, aside, kept) {
  const isEdited = Object.keys(edits).length > 0;
  const entries = Object.entries(state).filter(([name]) => isEdited || kept.includes(name));
  if (!isEdited && !entries.length && !Object.keys(aside).length) return null;
  return { origin, state: Object.fromEntries(entries), edits, aside };
}

// If the cell now gives another program, that one is shown, and the edit is set aside.
// A record with no origin, such as an answer from a notebook, fits any.
export function restored(record, origin) {
  if (!record) return { move: {}, aside: {} };
  if ((record.origin ?? origin) === origin) return { move: { ...record.state, ...record.edits }, aside: { ...record.aside } };
  return { move: {}, aside: { ...record.aside, ...record.edits } };
}
