// The editor of a text control: its buttons in the toolbar, and the place that it takes in the frame.
import { labelled, make } from "./dom.js";

const PAUSE = 200; // milliseconds without a key before the text goes to the kernel
const NOT_KEPT = "Here an edit is not saved with the notebook. Copy it into a cell to keep it.";

export class Editor {
  constructor(control, view) {
    Object.assign(this, { view, control, name: control.name, marked: [] });
    this.input = labelled(make("textarea", { spellcheck: false, wrap: "off", value: control.text }), control.label);
    this.input.setAttribute("autocapitalize", "off");
    this.input.setSelectionRange(0, 0);
    this.lines = make("div", { className: "backdrop", ariaHidden: true });
    this.message = make("div", { role: "alert" });
    this.sheet = make("div", { className: "sheet" }, this.lines, this.input);
    this.preview = make("div", { className: "preview" });
    this.place = make("div", { className: "editor" }, this.preview, this.sheet, this.message);
    this.switch = make("button", { onclick: () => this.open(!this.isOpen) }, `✎ ${control.label}`);
    this.undo = make("button", { onclick: () => this.replace(this.control.default) }, "Reset");
    this.undo.title = "Go back to the original. Your edit is set aside.";
    this.redo = make("button", { onclick: () => this.replace(view.aside[this.name]) }, "Bring back my edit");
    this.copy = make("button", { onclick: () => this.copyOut() }, "Copy");
    this.element = make("div", { className: "control text" }, this.redo, this.undo, this.copy, this.switch);
    this.input.oninput = () => this.typed();
    this.input.onkeydown = (event) => this.press(event);
    const staysOpen = Boolean(control.sentWith && view.backend.live);
    this.switch.hidden = staysOpen;
    this.setOpen(staysOpen);
  }

  get isEdited() {
    return this.input.value !== this.control.default;
  }

  open(wanted) {
    if (!this.view.backend.live) {
      this.view.tell(this.view.backend.cannotEdit);
      return;
    }
    this.setOpen(wanted);
    this.view.tell(wanted && !this.view.backend.shelf ? NOT_KEPT : "");
    if (this.view.frame.error) this.view.show(this.view.frame);
    (wanted ? this.input : this.switch).focus({ preventScroll: true });
  }

  setOpen(isOpen) {
    this.isOpen = isOpen;
    this.switch.ariaPressed = isOpen;
    this.preview.hidden = isOpen;
    this.sheet.hidden = !isOpen;
    this.place.classList.toggle("open", isOpen);
    this.refresh();
  }

  // A draft that the kernel has not seen yet stays. Any other edit that gives way is set aside.
  show(control) {
    if (!this.isAhead && control.text !== this.input.value) {
      if (this.isEdited) this.view.aside[this.name] = this.input.value;
      this.input.value = control.text;
      this.input.setSelectionRange(0, 0);
    }
    this.control = control;
    this.refresh();
  }

  report(lines, error) {
    this.marked = lines;
    this.message.innerHTML = error?.html ?? "";
    this.refresh();
  }

  refresh() {
    const tone = this.view.body.querySelector(".problem") || this.message.firstChild ? "wrong" : "cited";
    const firstLine = this.control.sentWith ? 2 : 1; // an answer is numbered as in its cell, under `%%answer`
    const numbers = this.input.value.split("\n").map((_, index) => index + firstLine);
    const line = (number) => make("div", { className: this.marked.includes(number) ? tone : "" }, number);
    if (this.isOpen) this.lines.replaceChildren(...numbers.map(line));
    const aside = this.view.aside[this.name];
    this.undo.hidden = !this.isEdited || !this.view.backend.live;
    this.redo.hidden = aside === undefined || aside === this.input.value;
    this.copy.hidden = !this.isEdited && !this.isOpen;
  }

  typed(pause = PAUSE) {
    this.isAhead = true;
    this.refresh();
    this.view.drafted();
    clearTimeout(this.timer);
    if (!this.control.sentWith || !pause) this.timer = setTimeout(() => this.send(), pause);
  }

  send() {
    clearTimeout(this.timer);
    this.timer = null;
    const unchecked = this.control.sentWith ? { [this.control.sentWith]: null } : {};
    this.view.change({ [this.name]: this.input.value, ...unchecked });
  }

  replace(text) {
    if (this.isEdited) this.view.aside[this.name] = this.input.value;
    else if (text === this.view.aside[this.name]) delete this.view.aside[this.name];
    this.input.value = text;
    this.switch.focus({ preventScroll: true });
    this.typed(0);
  }

  async copyOut() {
    try {
      await navigator.clipboard.writeText(this.input.value);
      this.view.tell("Copied. Paste it into a file, or into a cell under a first line of %%mlir.");
    } catch {
      this.setOpen(true);
      this.input.readOnly = !this.view.backend.live;
      this.input.select();
      this.view.tell("The text is selected: copy it with your keyboard.");
    }
  }

  press(event) {
    if (event.key === "Escape" && !this.switch.hidden) this.open(false);
    if (event.key === "Enter" && event.shiftKey && this.control.sentWith) {
      event.preventDefault();
      this.view.change({ [this.control.sentWith]: "yes" });
    } else if (event.key === "Enter" && !event.isComposing) {
      const before = this.input.value.slice(0, this.input.selectionStart);
      const indent = before.slice(before.lastIndexOf("\n") + 1).match(/^ */)[0];
      // This old command is still the only way to insert text that the browser's undo knows about.
      if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
    }
  }
}
