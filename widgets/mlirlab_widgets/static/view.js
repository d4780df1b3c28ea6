// One widget on a page. It shows frames, and gets them from `ask`: the kernel, or a recording.
/* global STYLE */
import { buildControl, controlIdentity } from "./controls.js";
import { make, setChildren } from "./dom.js";
import { Editor } from "./editor.js";
import { drawLinks } from "./links.js";
import { revealMark, showPanels } from "./panels.js";
import { Pointing } from "./pointing.js";

const PATIENCE = 4000; // milliseconds before a missing answer is mentioned
const WAITING = "Waiting for the kernel. If it has restarted, run this cell again.";
const NOT_RECORDED = "This page holds no picture for that choice. In the lab (“mlirlab lab”) every choice works.";

export class View {
  constructor(frame, ask, live) {
    Object.assign(this, { ask, live, controls: new Map(), editors: new Map(), waiting: [], shown: 0 });
    this.heading = make("div", { className: "heading" });
    this.toolbar = make("div", { className: "toolbar" });
    this.notice = make("div", { className: "notice", role: "status" });
    this.body = make("div", { className: "body" });
    this.card = make("section", { className: "card" }, this.toolbar, this.notice, this.body);
    // A shadow root keeps the page's styles out. The attribute keeps JupyterLab's shortcuts out.
    this.host = make("div", { className: "mlirlab-widget" });
    this.host.dataset.lmSuppressShortcuts = true;
    this.host.attachShadow({ mode: "open" }).append(make("style", {}, STYLE), this.card);
    this.pointing = new Pointing(this.body, (move) => this.change(move));
    this.body.addEventListener("scroll", () => this.link(), true);
    new ResizeObserver(() => this.resized()).observe(this.body);
    this.show(frame);
    if (frame.error && live) this.editors.forEach((editor) => editor.setOpen(true));
    if (frame.covered) this.cover();
  }

  cover() {
    const button = make("button", { className: "cover" }, "Made your prediction? Show what happens");
    button.onclick = () => {
      Object.assign(this.card, { hidden: false, tabIndex: -1 }).focus({ preventScroll: true });
      button.remove();
    };
    this.card.hidden = true;
    this.card.before(button);
  }

  // One question is out at a time. Moves made meanwhile are merged, so a fast drag builds no backlog.
  async change(move, editor = null) {
    this.waiting.push({ move, editor });
    if (this.host.ariaBusy === "true") return;
    this.host.ariaBusy = true;
    while (this.waiting.length) {
      const moves = this.waiting.splice(0);
      const wanted = Object.assign({}, this.frame.state, ...moves.map((each) => each.move));
      const slow = setTimeout(() => this.tell(WAITING), PATIENCE);
      const frame = await this.ask(Object.fromEntries(Object.entries(wanted).filter(([, value]) => value !== null)));
      clearTimeout(slow);
      this.receive(frame, moves.findLast((each) => each.editor)?.editor);
    }
    this.host.ariaBusy = false;
  }

  receive(frame, editor) {
    this.tell(frame ? "" : NOT_RECORDED);
    const keepsPicture = Boolean(frame?.error && editor);
    editor?.report(frame.error);
    this.card.classList.toggle("stale", keepsPicture);
    if (frame && !keepsPicture) this.show(frame, Boolean(editor));
    else this.showControls(true);
  }

  tell(text) {
    this.notice.textContent = text;
  }

  show(frame, typed = false) {
    this.frame = frame;
    this.heading.textContent = frame.title;
    this.card.ariaLabel = frame.title || "figure";
    this.card.classList.toggle("bare", !frame.title && !frame.controls.length);
    const focused = this.host.shadowRoot.activeElement;
    const settle = [this.pointing.keepPlace()];
    this.showControls(typed);
    showPanels(this.body, [frame.root], settle, this.editors);
    if (focused?.isConnected) focused.focus({ preventScroll: true });
    settle.forEach((finish) => finish());
    this.link();
    this.host.dataset.shown = ++this.shown;
  }

  showControls(typed) {
    const elements = this.frame.controls.map((control) => {
      const isText = control.kind === "text";
      const [known, identity] = isText ? [this.editors, control.name] : [this.controls, controlIdentity(control)];
      if (!known.has(identity)) {
        known.set(identity, isText ? new Editor(control, this) : buildControl(control, (move) => this.change(move)));
      }
      const moved = this.waiting.some(({ move }) => move[control.name]);
      if (!moved || isText) known.get(identity).show(control, typed);
      return known.get(identity).element;
    });
    setChildren(this.toolbar, [this.heading, ...elements]);
  }

  // The first frame is drawn before the widget is in the page, when nothing has a size yet.
  resized() {
    if (!this.placed) this.body.querySelectorAll(".panel").forEach(revealMark);
    this.placed ||= this.body.clientHeight > 0;
    this.link();
  }

  link() {
    this.body.querySelectorAll(".linked").forEach(drawLinks);
  }
}
