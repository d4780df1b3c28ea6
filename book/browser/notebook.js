// A reader's work on a lesson, as that lesson's notebook. Answers go into their cells, and edits into the
// cells' metadata, which is where the lab keeps them.
import { answerIn, load, PAGE, ROOT, store } from "./storage.js";
import { addButtons, button, fileButton, make } from "./tools.js";

const METADATA_VERSION = 1;
const NAME = `${PAGE.split("/").at(-1)}.ipynb`;
const widgets = () => [...document.querySelectorAll("mlirlab-frames[data-cell]")];
const sourceOf = (cell) => [cell.source].flat().join("");
let say;

export function offerNotebook() {
  const attempt = (action) => (file) => action(file).catch((error) => say(error.message));
  say ??= addButtons(
    document.querySelector(".lab-hint"),
    make("a", { href: new URL(`lite/lab/index.html?path=${NAME}`, ROOT), target: "_blank" }, "Open in JupyterLite"),
    button("Download my work", attempt(download)),
    fileButton("Load a notebook", attempt(upload)),
    button("Reset this lesson", reset),
  );
}

async function lesson() {
  const reply = await fetch(new URL(`_sources/lessons/${NAME}`, ROOT)).catch(() => null);
  if (!reply?.ok) throw new Error("The lesson could not be downloaded. Check your connection, and try again.");
  return reply.json();
}

async function download() {
  const notebook = await lesson();
  for (const cell of notebook.cells) {
    const record = load(cell.id);
    if (!record) continue;
    if (!cell.id.startsWith("answer-")) {
      cell.metadata.mlirlab = { version: METADATA_VERSION, widgets: { 0: record } };
    } else if (answerIn(record) !== undefined) {
      Object.assign(cell, { source: `${sourceOf(cell).split("\n")[0]}\n${answerIn(record)}`, outputs: [] });
    }
  }
  const file = new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" });
  make("a", { href: URL.createObjectURL(file), download: NAME }).click();
}

function workIn(notebook, original) {
  const found = new Map();
  const known = new Map(original.cells.map((cell) => [cell.id, sourceOf(cell)]));
  for (const cell of notebook.cells) {
    const [, id, answer] = sourceOf(cell).match(/^%%answer (\S+) *\n([^]*)/) ?? [];
    const kept = cell.metadata?.mlirlab;
    if (known.has(`answer-${id}`) && known.get(`answer-${id}`) !== sourceOf(cell)) {
      found.set(`answer-${id}`, { state: { check: "yes" }, edits: { answer }, aside: {} });
    } else if (!id && kept?.version === METADATA_VERSION && kept.widgets[0] && known.get(cell.id) === sourceOf(cell)) {
      found.set(cell.id, { state: {}, edits: {}, aside: {}, ...kept.widgets[0] });
    }
  }
  return found;
}

async function upload(file) {
  const original = await lesson();
  let found;
  try {
    found = workIn(JSON.parse(await file.text()), original);
  } catch {
    throw new Error(`“${file.name}” is not a notebook. Nothing was changed.`);
  }
  if (!found.size) throw new Error(`“${file.name}” holds no answers or edits for this lesson. Nothing was changed.`);
  const hasPython = [...found.values()].some((record) => /\b(def|import|lambda)\b/.test(record.edits.answer ?? ""));
  const warning = hasPython ? " Its answers in Python will be run, so load only a notebook that you trust." : "";
  if (!confirm(`Load the answers and edits of “${file.name}”? They take the place of yours.${warning}`)) return;
  found.forEach((record, cell) => store(cell, record));
  restart([...found.keys()]);
  say(`Loaded from “${file.name}”: ${found.size}.`);
}

function reset() {
  if (!confirm("Delete your answers and edits in this lesson?")) return;
  const cells = widgets().map((widget) => widget.dataset.cell);
  cells.forEach((cell) => store(cell, null));
  restart(cells);
  say("This lesson is as new.");
}

// A copy of a widget's element starts afresh, from what is stored.
function restart(cells) {
  for (const widget of widgets()) {
    if (cells.includes(widget.dataset.cell)) widget.replaceWith(widget.cloneNode());
  }
}
