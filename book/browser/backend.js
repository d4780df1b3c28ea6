// A widget's back end in the book: a recorded frame if there is one, and else one from Python.
import { make } from "./dom.js";
import { offerEarlierTexts } from "./earlier.js";
import { offerLink } from "./link.js";
import { offerNotebook } from "./notebook.js";
import { callPython } from "./python.js";
import { answerIn, load, PAGE, places, store, stored } from "./storage.js";

const QUIET = 400; // milliseconds before a wait is mentioned

// A right answer stays right until it is changed, or is checked again.
function isSolved(cell, record, frame) {
  if (frame.state.check && frame.state.answer === answerIn(record)) return Boolean(frame.solved);
  const old = stored(PAGE, cell);
  return Boolean(old?.solved) && answerIn(old.record) === answerIn(record);
}

class Backend {
  live = true;
  noFrame = "";
  downloads = PAGE === "your-ir";
  cancels = new Set();

  constructor(element, lookUp) {
    const { cell, recipe } = element.dataset;
    Object.assign(this, { recipe, lookUp, words: make("span", { role: "status" }), button: make("button") });
    this.status = make("div", { className: "status", hidden: true }, this.words, this.button);
    this.shelf = {
      load: () => load(cell),
      store: (record, frame) => {
        if (!this.isStopped) store(cell, record, { solved: isSolved(cell, record, frame) });
      },
    };
    this.button.onkeydown = (event) => event.repeat && event.preventDefault();
    element.backend = this;
  }

  // The button changes with its first click, so the second one of a double click must do nothing.
  offer(label, action, hasFailed) {
    Object.assign(this.button, { textContent: label, onclick: (event) => event.detail > 1 || action() });
    this.status.classList.toggle("failed", hasFailed);
  }

  async loadEditor() {
    return (await import("./codemirror.js")).makeField;
  }

  // The widget is being replaced. What it has asked must neither go on running nor be stored.
  stop() {
    this.isStopped = true;
    this.cancels.forEach((cancel) => cancel());
  }

  async ask(state, view, move) {
    const isEdit = ([name, value]) => value !== view.editors.get(name)?.control.default;
    const recorded = this.lookUp(Object.fromEntries(Object.entries(state).filter(isEdit)));
    if (recorded) {
      if (Object.keys(move).some((name) => view.editors.has(name))) this.status.hidden = true;
      return recorded;
    }
    const frame = await this.call("frame", [this.recipe, JSON.stringify(state)], () => view.change(move));
    // If Check was chosen twice, Stop ends both.
    if (!frame) view.waiting = view.waiting.filter((other) => !(typeof other === "function" ? other() : other)?.check);
    return frame && JSON.parse(frame);
  }

  // Gives nothing if it fails or is stopped, and then offers to try again.
  async call(name, values, again) {
    if (this.isStopped) return;
    const { result, cancel } = callPython(name, values, (text) => (this.words.textContent = text));
    this.offer("Stop", cancel, false);
    this.cancels.add(cancel);
    const slow = setTimeout(() => (this.status.hidden = false), QUIET);
    try {
      const value = await result;
      this.status.hidden = true;
      return value;
    } catch (error) {
      this.words.textContent = `${error.message} Your text is still here.`;
      this.offer("Try again", again, true);
      this.status.hidden = false;
    } finally {
      clearTimeout(slow);
      this.cancels.delete(cancel);
    }
  }

  started(view) {
    view.host.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
    view.host.addEventListener("drop", (event) => {
      const [file] = event.dataTransfer.files;
      const editors = [...view.editors.values()];
      const editor = editors.find((each) => event.composedPath().includes(each.place)) ?? view.editors.get("source");
      if (file) event.preventDefault();
      if (file && editor) this.open(file, editor);
    });
    if (PAGE === "your-ir") offerLink(view, (file) => this.open(file, view.editors.get("source")));
    if (PAGE.startsWith("lessons/")) offerNotebook();
    else if (document.querySelector("mlirlab-frames[data-cell]").backend === this) {
      const isGone = ({ page, cell }) => page === PAGE && !document.querySelector(`[data-cell="${CSS.escape(cell)}"]`);
      offerEarlierTexts(view.host.parentElement, "Your texts from widgets that this page no longer has", () => places().filter(isGone));
    }
  }

  async open(file, editor) {
    if (/\.np[yz]$/i.test(file.name)) {
      return editor.view.tell(`“${file.name}” holds NumPy arrays, and this page takes only MLIR text. It makes up the inputs itself. To run a program on your own arrays, use “mlirlab run” or JupyterLite.`);
    }
    const reader = new FileReader();
    await new Promise((resolve) => Object.assign(reader, { onloadend: resolve }).readAsDataURL(file));
    if (reader.error) return editor.view.tell(`“${file.name}” could not be read.`);
    const contents = reader.result.split("base64,")[1] ?? "";
    const text = await this.call("text_of_file", [contents, file.name], () => this.open(file, editor));
    if (text === undefined) return;
    const { view } = editor;
    const isForBisect = view.offered.some(({ name }) => name === "dumps") && /IR Dump (Before|After)/.test(text);
    view.tell("");
    (isForBisect ? view.editors.get("dumps") : editor).replace(text);
  }
}

export function backendFor(element, lookUp) {
  return new Backend(element, lookUp);
}
