// A widget's back end in the book: a recorded frame if there is one, and else one from Python.
import { offerLink } from "./link.js";
import { offerNotebook } from "./notebook.js";
import { callPython } from "./python.js";
import { answerIn, load, PAGE, store } from "./storage.js";
import { make } from "./tools.js";

const QUIET = 400; // milliseconds before a wait is mentioned

class Backend {
  live = true;
  noFrame = "";

  constructor(element, lookUp) {
    const { cell, recipe } = element.dataset;
    Object.assign(this, { recipe, lookUp, words: make("span", { role: "status" }), button: make("button") });
    this.status = make("div", { className: "status", hidden: true }, this.words, this.button);
    this.shelf = {
      load: () => load(cell),
      store: (record, frame) => store(cell, record, Boolean(frame.solved) && frame.state.answer === answerIn(record)),
    };
  }

  async ask(state, view, move) {
    const isEdit = ([name, value]) => value !== view.editors.get(name)?.control.default;
    const recorded = this.lookUp(Object.fromEntries(Object.entries(state).filter(isEdit)));
    if (recorded) {
      if (Object.keys(move).some((name) => view.editors.has(name))) this.status.hidden = true;
      return recorded;
    }
    const frame = await this.call("frame", [this.recipe, JSON.stringify(state)], () => view.change(move));
    return frame && JSON.parse(frame);
  }

  // Gives nothing if it fails or is stopped, and then offers to try again.
  async call(name, values, again) {
    const { result, cancel } = callPython(name, values, (text) => (this.words.textContent = text));
    Object.assign(this.button, { textContent: "Stop", onclick: cancel });
    const slow = setTimeout(() => (this.status.hidden = false), QUIET);
    try {
      const value = await result;
      this.status.hidden = true;
      return value;
    } catch (error) {
      this.words.textContent = `${error.message} Your text is still here.`;
      Object.assign(this.button, { textContent: "Try again", onclick: again });
      this.status.hidden = false;
    } finally {
      clearTimeout(slow);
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
  }

  async open(file, editor) {
    const reader = new FileReader();
    await new Promise((resolve) => Object.assign(reader, { onloadend: resolve }).readAsDataURL(file));
    if (reader.error) return editor.view.tell(`“${file.name}” could not be read.`);
    const contents = reader.result.split("base64,")[1] ?? "";
    const text = await this.call("text_of_file", [contents, file.name], () => this.open(file, editor));
    if (text !== undefined) editor.replace(text);
  }
}

export function backendFor(element, lookUp) {
  return new Backend(element, lookUp);
}
