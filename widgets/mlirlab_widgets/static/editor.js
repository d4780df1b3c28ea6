// The editor of a text control: its buttons in the toolbar, and the place that it takes in the frame.
/* global OP_NAMES */
import { make } from "./dom.js";
import { copyText, downloadText } from "./history.js";
import { textAreaField } from "./textarea.js";

const PAUSE = 200; // milliseconds without a key before the text goes to the kernel
const NOT_KEPT = "Here an edit is not saved with the notebook. Copy it into a cell to keep it.";
const RESULT = "result.mlir";
const COPIED = "Copied. Paste it into a file, or into a cell under a first line of %%mlir.";
const UNCHECKED = "You have changed your answer. The feedback below is for the one that you last checked.";

export class Editor {
  constructor(control, view) {
    Object.assign(this, { view, control, name: control.name, marked: [] });
    this.message = make("div", { role: "alert" });
    this.unchecked = make("div", { className: "unchecked", role: "status" }, UNCHECKED);
    this.sheet = make("div", { className: "sheet" });
    this.preview = make("div", { className: "preview" });
    this.place = make("div", { className: "editor" }, this.preview, this.sheet, this.unchecked, this.message);
    this.switch = make("button", { onclick: () => this.open(!this.isOpen) }, `✎ ${control.label}`);
    this.undo = make("button", { onclick: () => this.replace(this.control.default) }, "Reset");
    this.undo.title = "Go back to the original. Your edit is kept with your earlier texts.";
    this.redo = make("button", { onclick: () => view.bringBack(this.lastEdit) }, "Bring back my edit");
    this.copy = make("button", { onclick: () => this.copyOut() });
    this.save = make("button", { onclick: () => downloadText(this.input.value, `${this.name}.mlir`) });
    this.copyResult = make("button", { onclick: () => this.copyOutResult() }, "Copy the result");
    this.saveResult = make("button", { onclick: () => downloadText(view.drawn.result, RESULT) }, "Download the result");
    const backAndForth = make("span", { className: "one-place" }, this.redo, this.undo);
    const buttons = [backAndForth, this.copy, this.save, this.copyResult, this.saveResult, this.switch];
    this.element = make("div", { className: "control text" }, ...buttons);
    this.sheet.onbeforeinput = (event) => event.stopPropagation(); // JupyterLab would cancel undo and redo
    this.useField(textAreaField, control.text);
    if (view.backend.loadEditor) this.upgradeOnSight();
    const staysOpen = Boolean(control.sentWith && view.backend.live);
    this.switch.hidden = staysOpen;
    this.setOpen(staysOpen);
  }

  useField(makeField, text) {
    const isAnswer = Boolean(this.control.sentWith);
    const firstLine = isAnswer ? 2 : 1; // an answer is numbered as in its cell, under `%%answer`
    const [root, onKey] = [this.view.host.shadowRoot, (event) => this.press(event)];
    this.field = makeField({ text, label: this.control.label, firstLine, isAnswer, opNames: OP_NAMES, root, onKey });
    this.input = Object.assign(this.field.input, { oninput: () => this.typed() });
    this.sheet.replaceChildren(this.field.element);
  }

  // CodeMirror takes over the text, the selection and the focus. If it cannot be loaded, the text area stays.
  upgradeOnSight() {
    let composed;
    this.input.addEventListener("compositionstart", () => {
      composed = new Promise((resolve) => this.input.addEventListener("compositionend", () => setTimeout(resolve), { once: true }));
    });
    const watcher = new IntersectionObserver(async (sights) => {
      if (!sights.some((sight) => sight.isIntersecting)) return;
      watcher.disconnect();
      const makeField = await this.view.backend.loadEditor().catch(() => null);
      if (!makeField) return;
      await composed; // an accent or a word of an input method may be half typed
      const { value, selectionStart, selectionEnd } = this.input;
      const hadFocus = this.view.host.shadowRoot.activeElement === this.input;
      this.useField(makeField, value);
      this.input.setSelectionRange(selectionStart, selectionEnd);
      if (hadFocus) this.field.focus();
      this.refresh();
    });
    watcher.observe(this.sheet);
  }

  get isEdited() {
    return this.input.value !== this.control.default;
  }

  get lastEdit() {
    return this.view.history.findLast((entry) => entry.name === this.name && entry.text !== this.input.value);
  }

  // Whether the screen shows what the widget has made of the program.
  get showsResult() {
    const isCovered = this.isOpen && this.preview.firstChild;
    return this.name === "source" && !isCovered && Boolean(this.view.drawn.result);
  }

  open(wanted) {
    if (!this.view.backend.live) {
      this.view.tell(this.view.backend.cannotEdit);
      return;
    }
    this.setOpen(wanted);
    this.view.tell(wanted && !this.view.backend.shelf ? NOT_KEPT : "");
    if (this.view.frame.error) this.view.show(this.view.frame);
    (wanted ? this.field : this.switch).focus({ preventScroll: true });
  }

  setOpen(isOpen) {
    this.isOpen = isOpen;
    this.switch.ariaPressed = isOpen;
    this.preview.hidden = isOpen;
    this.sheet.hidden = !isOpen;
    this.place.classList.toggle("open", isOpen);
    this.refresh();
  }

  // A draft that the kernel has not seen yet stays.
  show(control) {
    if (!this.isAhead) this.setText(control.text);
    Object.assign(this, { control, setting: this.view.setting() });
    this.refresh();
  }

  // An edit that gives way joins the history, with the setting of the controls that it was made in.
  setText(text) {
    if (text === this.input.value) return;
    if (this.isEdited) this.view.remember({ name: this.name, text: this.input.value, state: this.setting, time: Date.now() });
    this.input.value = text;
    this.input.setSelectionRange(0, 0);
  }

  report(lines, error) {
    this.marked = lines;
    this.message.innerHTML = error?.html ?? "";
    this.refresh();
  }

  refresh() {
    const tone = this.view.body.querySelector(".problem") || this.message.firstChild ? "wrong" : "cited";
    const answered = this.view.frame.controls.find(({ name, text }) => name === this.name && text === this.input.value);
    this.sheet.dataset.text = this.isOpen ? this.input.value : ""; // for paper, where long lines must wrap
    if (this.isOpen) this.field.mark({ lines: this.marked, tone, errors: (tone === "wrong" && answered?.errors) || [] });
    this.showButtons();
    this.unchecked.hidden = !this.isAhead || !this.view.frame.state[this.control.sentWith];
  }

  // While the editor is open, each button keeps its room. Otherwise a key could move the text that is being typed.
  showButtons() {
    const { live, downloads } = this.view.backend;
    const { isEdited, isOpen, showsResult } = this;
    this.undo.hidden = !live || !(isEdited || isOpen);
    this.redo.hidden = !live || !this.lastEdit || (isEdited && !isOpen);
    this.undo.style.visibility = isEdited ? "" : "hidden";
    this.redo.style.visibility = isEdited ? "hidden" : "";
    this.save.hidden = !downloads || (showsResult && !isEdited && !isOpen);
    this.copy.hidden = !isEdited && !isOpen && this.save.hidden;
    this.copy.textContent = showsResult ? "Copy my text" : "Copy";
    this.save.textContent = showsResult ? "Download my text" : "Download";
    this.copyResult.hidden = !showsResult || !(isEdited || isOpen || downloads);
    this.saveResult.hidden = !showsResult || !downloads;
    this.copyResult.disabled = this.saveResult.disabled = Boolean(this.view.frame.error);
  }

  typed() {
    this.isAhead = true;
    this.refresh();
    this.view.drafted();
    clearTimeout(this.timer);
    if (!this.control.sentWith) this.timer = setTimeout(() => this.send(), PAUSE);
  }

  send() {
    clearTimeout(this.timer);
    this.timer = null;
    this.view.change({ [this.name]: this.input.value });
  }

  replace(text) {
    this.switch.focus({ preventScroll: true });
    this.view.put({ [this.name]: text });
  }

  async copyOutResult() {
    const { result } = this.view.drawn;
    if (await copyText(result)) return this.view.tell(COPIED);
    downloadText(result, RESULT);
    this.view.tell("This browser does not let the page copy, so the result was downloaded.");
  }

  async copyOut() {
    if (await copyText(this.input.value)) {
      this.view.tell(COPIED);
    } else {
      this.setOpen(true);
      this.input.readOnly = !this.view.backend.live;
      this.input.setSelectionRange(0, this.input.value.length);
      this.field.focus();
      this.view.tell("The text is selected. Copy it with your keyboard.");
    }
  }

  press(event) {
    if (event.key === "Escape" && !this.switch.hidden) this.open(false);
    if (event.key === "Enter" && event.shiftKey && this.control.sentWith) {
      event.preventDefault();
      this.view.change({ [this.control.sentWith]: "yes" });
    }
  }
}
