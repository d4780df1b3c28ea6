// A reader's work on a lesson, as that lesson's notebook. Answers go into their cells, and edits into the
// cells' metadata, which is where the lab keeps them.
import { make } from "./dom.js";
import { offerEarlierTexts, textsAt } from "./earlier.js";
import { downloadText } from "./history.js";
import { historyOf, joined, textsOf } from "./keeping.js";
import { savedInLite } from "./lite.js";
import { answerIn, hasOnlyCopy, load, PAGE, places, ROOT, store, stored } from "./storage.js";
import { addButtons, button, fileButton } from "./tools.js";

const METADATA_VERSION = 2;
const NAME = `${PAGE.split("/").at(-1)}.ipynb`;
const NO_WIDGET = "earlier-texts"; // the entry for those texts of a loaded notebook that have no widget here
const ONLY_COPY = "Some of your work on this lesson is only in this browser, which may delete it after a week without a visit. Download it to keep it.";
const widgets = () => [...document.querySelectorAll("mlirlab-frames[data-cell]")];
const hasWidget = (id) => widgets().some((widget) => widget.dataset.cell === id);
const placesHere = () => places().filter(({ page }) => page === PAGE);
const withoutWidget = () => placesHere().filter(({ cell }) => !hasWidget(cell));
const sourceOf = (cell) => [cell.source].flat().join("");
const answerOf = (cell) => sourceOf(cell).match(/^%%answer (\S+).*\n([^]*)/)?.slice(1) ?? []; // its id and its text
const onlyHistory = (history) => ({ state: {}, edits: {}, history });
let say, showEarlierTexts;

export function offerNotebook() {
  if (say) return;
  const attempt = (action) => (file) => action(file).catch((error) => say(error.message));
  say = addButtons(
    document.querySelector(".lab-hint"),
    make("a", { href: new URL(`lite/lab/index.html?path=${NAME}`, ROOT), target: "_blank" }, "Open in JupyterLite"),
    button("Download my work", attempt(download)),
    fileButton("Load a notebook", attempt(upload)),
    button("Reset this lesson", reset),
  );
  const row = document.querySelector(".your-work");
  showEarlierTexts = offerEarlierTexts(row, "Your texts from widgets that this lesson no longer has", withoutWidget);
  const atEnd = make("p", { className: "only-copy" }, ONLY_COPY);
  const atTop = make("p", { className: "only-copy" }, `${ONLY_COPY} `, button("Download it", attempt(download)));
  row.after(atEnd);
  // The one at the top is for a reader who returns. It must not come or go later, which would move the whole page.
  if (hasOnlyCopy(PAGE)) document.querySelector("article h1").after(atTop);
  const remind = () => {
    atEnd.hidden = !hasOnlyCopy(PAGE);
    atTop.style.visibility = atEnd.hidden ? "hidden" : "";
  };
  for (const event of ["mlirlab-stored", "storage"]) addEventListener(event, remind);
  remind();
}

async function lesson() {
  const reply = await fetch(new URL(`_sources/lessons/${NAME}`, ROOT)).catch(() => null);
  if (!reply?.ok) throw new Error("The lesson could not be downloaded. Check your connection, and try again.");
  return reply.json();
}

const recordIn = (cell) => cell.metadata?.mlirlab?.widgets?.[0];

// The texts that the cell has in its metadata already join the history.
function keepIn(cell, record) {
  const history = joined(textsOf(recordIn(cell)), historyOf(record));
  const records = { ...cell.metadata.mlirlab?.widgets, 0: { ...record, aside: undefined, history } };
  cell.metadata.mlirlab = { version: METADATA_VERSION, widgets: records };
}

// An answer's metadata has its hints and its history, and in `solved` the text that was found right.
function putAnswer(cell, { record, solved }, starter) {
  const [answer, [, inCell]] = [answerIn(record), answerOf(cell)];
  const isReplaced = answer !== undefined && ![answer, starter].includes(inCell);
  const history = joined(isReplaced && { name: "answer", text: inCell }, historyOf(record));
  keepIn(cell, { ...onlyHistory(history), state: { hints: record.state.hints }, solved: solved ? answer : undefined });
  if (answer !== undefined) Object.assign(cell, { source: `%%answer ${cell.id.replace("answer-", "")}\n${answer}`, outputs: [] });
}

// The work in this page goes into the notebook that was saved in JupyterLite, or else into the lesson's own.
async function download() {
  const original = await lesson();
  const fromLite = await savedInLite(NAME).catch(() => null);
  const notebook = fromLite ?? structuredClone(original);
  const placed = new Set();
  for (const cell of notebook.cells.filter((each) => hasWidget(each.id))) {
    const entry = stored(PAGE, cell.id);
    if (!entry?.record) continue;
    placed.add(cell.id);
    if (cell.id.startsWith("answer-")) putAnswer(cell, entry, answerOf(original.cells.find(({ id }) => id === cell.id) ?? {})[1]);
    else keepIn(cell, entry.record);
  }
  const others = textsAt(placesHere().filter(({ cell }) => !placed.has(cell)));
  if (others.length) keepIn(notebook.cells[0], onlyHistory(others));
  downloadText(JSON.stringify(notebook, null, 1), NAME);
  if (fromLite) say("The notebook also has what you have saved in JupyterLite. Where you changed the same text in both places, the one from JupyterLite is among its earlier texts.");
  if (fromLite === null) say("This browser did not let the page read JupyterLite’s files. If you have worked there, download that notebook there too.");
  for (const { cell } of placesHere()) {
    const entry = stored(PAGE, cell);
    if (entry) store(cell, entry.record, { solved: entry.solved, downloaded: true });
  }
}

// By cell, each record and whether it is a right answer. Python that is not known to end waits for Check.
function workIn(notebook, original) {
  const found = new Map();
  const known = new Map(original.cells.map((cell) => [cell.id, sourceOf(cell)]));
  let others = [];
  for (const cell of notebook.cells) {
    const [id, answer] = answerOf(cell);
    const kept = cell.metadata?.mlirlab;
    if (kept && ![1, METADATA_VERSION].includes(kept.version)) throw new RangeError();
    const { 0: record, ...more } = kept?.widgets ?? {};
    const starter = known.get(`answer-${id}`);
    const isOurVariant = starter?.split("\n")[0] === sourceOf(cell).split("\n")[0].trim();
    others = joined(others, ...Object.values(more).map(textsOf));
    if (isOurVariant) {
      const solved = record?.solved === answer;
      const isPython = /^def /m.test(starter);
      const state = { ...record?.state, ...(starter !== sourceOf(cell) && (solved || !isPython) && { check: "yes" }) };
      const edits = starter === sourceOf(cell) ? {} : { answer };
      if (record || edits.answer) found.set(`answer-${id}`, { record: { state, edits, history: historyOf(record) }, solved, isPython });
    } else if (record && hasWidget(cell.id) && known.get(cell.id) === sourceOf(cell)) {
      found.set(cell.id, { record: { state: {}, edits: {}, ...record } });
    } else {
      others = joined(others, textsOf(record), id?.startsWith(NAME.slice(0, 3)) && { name: "answer", text: answer });
    }
  }
  return others.length ? found.set(NO_WIDGET, { record: onlyHistory(others) }) : found;
}

// By its exercises. A lesson that has none goes by its title or its file's name.
function isThisLesson(notebook, original, fileName) {
  const ids = notebook.cells.map((cell) => answerOf(cell)[0]).filter(Boolean);
  if (ids.length) return ids.some((id) => id.startsWith(NAME.slice(0, 3)) || hasWidget(`answer-${id}`));
  const titleOf = ({ cells }) => sourceOf(cells[0] ?? {}).split("\n")[0];
  return titleOf(notebook) === titleOf(original) || fileName.startsWith(NAME.replace(".ipynb", ""));
}

async function upload(file) {
  const original = await lesson();
  let notebook, found;
  try {
    notebook = JSON.parse(await file.text());
    found = workIn(notebook, original);
  } catch (error) {
    const cause = error instanceof RangeError ? "was saved by a later edition of the book" : "is not a notebook";
    throw new Error(`“${file.name}” ${cause}. Nothing was changed.`, { cause: error });
  }
  if (!isThisLesson(notebook, original, file.name)) {
    throw new Error(`“${file.name}” is not a notebook of this lesson. Open the lesson that it belongs to, and load it there. Nothing was changed.`);
  }
  if (!found.size) throw new Error(`“${file.name}” holds no answers or edits for this lesson. Nothing was changed.`);
  const python = [...found.values()].filter(({ record, isPython }) => isPython && record.edits.answer);
  const warning = python.length ? " Checking its answers in Python runs them, so load only a notebook that you trust." : "";
  if (!confirm(`Load the answers and edits of “${file.name}”? Yours are kept as earlier texts.${warning}`)) return;
  found.forEach(({ record, solved = false }, cell) => {
    const history = joined(textsOf(load(cell)), historyOf(record));
    store(cell, { ...record, aside: undefined, history }, { solved, downloaded: !load(cell) });
  });
  restart([...found.keys()]);
  const waiting = python.some(({ solved }) => !solved) ? " Its answers in Python have not been run: choose Check for each of them." : "";
  if (!found.has(NO_WIDGET)) say(`Your work from “${file.name}” is loaded.${waiting}`);
  else if (found.size > 1) say(`Your work from “${file.name}” is loaded. Some texts fit no widget of this page, and are listed below.${waiting}`);
  else say(`Nothing in “${file.name}” fits a widget of this page, so its texts are only listed below.`);
}

function reset() {
  if (!confirm("Delete your answers, edits and earlier texts in this lesson?")) return;
  placesHere().forEach(({ cell }) => store(cell, null));
  restart(widgets().map((widget) => widget.dataset.cell));
  say("This lesson is as new.");
}

// A copy of a widget's element starts afresh, from what is stored.
function restart(cells) {
  const old = widgets().filter((widget) => cells.includes(widget.dataset.cell));
  for (const widget of old) {
    widget.backend?.stop();
    widget.replaceWith(widget.cloneNode());
  }
  showEarlierTexts();
}
