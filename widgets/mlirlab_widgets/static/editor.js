// The editor of a text control: its buttons in the toolbar, and the place that it takes in the frame.
import { labelled, make } from "./dom.js";

const PAUSE = 200; // milliseconds without a key before the text goes to the kernel

export class Editor {
  constructor(control, view) {
    this.view = view;
    this.name = control.name;
    this.input = labelled(make("textarea", { spellcheck: false, wrap: "off" }), control.label);
    this.input.setAttribute("autocapitalize", "off");
    this.lines = make("div", { className: "backdrop", ariaHidden: true });
    this.message = make("div", { role: "alert" });
    this.sheet = make("div", { className: "sheet" }, this.lines, this.input);
    this.preview = make("div", { className: "preview" });
    this.place = make("div", { className: "editor" }, this.preview, this.sheet, this.message);
    this.switch = make("button", { onclick: () => this.open(!this.isOpen) }, `✎ ${control.label}`);
    this.undo = make("button", { onclick: () => this.restore() }, "Reset");
    this.element = make("div", { className: "control text" }, this.undo, this.switch);
    this.input.oninput = () => this.typed();
    this.input.onkeydown = (event) => this.press(event);
    this.setOpen(false);
  }

  open(wanted) {
    if (!this.view.live) {
      this.view.tell("Editing needs Python behind the page. Install mlirlab and run “mlirlab lab”.");
    } else {
      this.setOpen(wanted);
      (wanted ? this.input : this.switch).focus({ preventScroll: true });
    }
  }

  setOpen(isOpen) {
    this.isOpen = isOpen;
    this.switch.ariaPressed = isOpen;
    this.preview.hidden = isOpen;
    this.sheet.hidden = !isOpen;
    this.place.classList.toggle("open", isOpen);
  }

  // The learner's draft is replaced only when something else has changed the text.
  show(control, typed) {
    if (!typed && control.text !== this.control?.text) {
      this.input.value = control.text;
      this.input.setSelectionRange(0, 0);
      this.report(null);
    }
    this.control = control;
    this.refresh();
  }

  report(error) {
    this.errorLine = error?.line;
    this.message.innerHTML = error?.html ?? "";
    this.refresh();
  }

  refresh() {
    const numbers = this.input.value.split("\n").map((_, index) => index + 1);
    const line = (number) => make("div", { className: number === this.errorLine ? "wrong" : "" }, number);
    this.lines.replaceChildren(...numbers.map(line));
    this.undo.hidden = this.input.value === this.control?.default;
  }

  typed(pause = PAUSE) {
    this.refresh();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.view.change({ [this.name]: this.input.value }, this), pause);
  }

  restore() {
    this.input.value = this.control.default;
    this.switch.focus({ preventScroll: true });
    this.typed(0);
  }

  press(event) {
    if (event.key === "Escape") this.open(false);
    if (event.key === "Enter" && !event.isComposing) {
      const before = this.input.value.slice(0, this.input.selectionStart);
      const indent = before.slice(before.lastIndexOf("\n") + 1).match(/^ */)[0];
      // This old command is still the only way to insert text that the browser's undo knows about.
      if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
    }
  }
}
