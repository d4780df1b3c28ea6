// One widget on a page. It shows frames, and gets them from a back end, which has:
//   ask(state, view, move)   the frame for a state, or a promise of it; nothing if the back end has none
//   status       an element in which it says what it is doing; it may be missing
//   live         whether every state has a frame, so that text can be edited
//   noFrame, cannotEdit, greeting   what to tell the learner, if it is not live
//   downloads    whether editors offer their text as a file
//   loadEditor() a promise of the function that makes a CodeMirror field; it may be missing
//   shelf        where edits are kept, with load() and store(record, frame); it may be missing
/* global STYLE */
import { buildControl, controlIdentity } from "./controls.js";
import { make, setChildren } from "./dom.js";
import { Editor } from "./editor.js";
import { HistoryList } from "./history.js";
import { asHistory, joined, originOf, recordOf, restored, textsOf, withChanges, workOf } from "./keeping.js";
import { drawLinks } from "./links.js";
import { applyMove, nextMove } from "./moves.js";
import { revealMark, showPanels } from "./panels.js";
import { Pointing } from "./pointing.js";
import { makeZoomable } from "./zoom.js";

const PATIENCE = 4000; // milliseconds before a missing answer is mentioned
const WAITING = "Waiting for the kernel. If it has restarted, run this cell again.";

export class View {
  constructor(frame, backend) {
    Object.assign(this, { backend, controls: new Map(), editors: new Map(), waiting: [], shown: 0 });
    this.heading = make("div", { className: "heading" });
    this.toolbar = make("div", { className: "toolbar" });
    this.notice = make("div", { className: "notice", role: "status" }, backend.greeting ?? "");
    this.body = make("div", { className: "body" });
    const bringerOf = (entry) => (entry.state || this.editors.has(entry.name)) && (() => this.bringBack(entry));
    this.earlier = new HistoryList("Your earlier texts", (entry) => this.forget(entry), bringerOf);
    this.card = make("section", { className: "card" }, this.toolbar, this.notice, this.body, this.earlier.element);
    if (backend.status) this.card.append(backend.status); // last, so that it moves nothing as it comes and goes
    // A shadow root keeps the page's styles out. The attribute keeps JupyterLab's shortcuts out, but for Save.
    this.host = make("div", { className: "mlirlab-widget" });
    this.host.dataset.lmSuppressShortcuts = true;
    this.host.addEventListener("keydown", (event) => {
      const saves = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s";
      this.host.toggleAttribute("data-lm-suppress-shortcuts", !saves);
      // From outside a shadow root, a page cannot see that a key is typed into a field. Sphinx would take the "/".
      const isTyped = event.composedPath()[0].matches("textarea, input, select, [contenteditable]") && !event.ctrlKey && !event.metaKey;
      if (isTyped) event.stopPropagation();
    });
    this.host.attachShadow({ mode: "open" }).append(make("style", {}, STYLE), this.card);
    this.pointing = new Pointing(this.body, (move) => this.change(move));
    makeZoomable(this.body);
    this.body.addEventListener("scroll", () => this.link(), true);
    new ResizeObserver(() => this.resized()).observe(this.body);
    this.start(frame);
  }

  start(frame) {
    this.origin = originOf(frame);
    const record = this.backend.shelf?.load();
    const { move, history } = restored(record, this.origin);
    Object.assign(this, { history, state: frame.state, lastSeen: JSON.stringify(record ?? null) });
    this.lastKept = Object.keys(move).length ? record : null;
    this.show(frame);
    if (frame.covered) this.cover(frame.covered);
    for (const [name, editor] of this.editors) {
      if (name in move) editor.input.value = move[name];
      editor.isAhead = name in move;
      editor.refresh();
    }
    // An edit whose editor comes with a later frame must not be lost if that frame never does.
    this.remember(...asHistory(record?.edits, record?.state).filter(({ name }) => name in move && !this.editors.has(name)));
    if (Object.keys(move).length) this.change(move);
    this.dim();
  }

  // A side topic has a summary, and can be folded again.
  cover(summary) {
    const button = make("button", { className: "cover" }, summary === true ? "Made your prediction? Show what happens" : summary);
    if (summary !== true) button.ariaExpanded = false;
    button.onclick = () => {
      this.card.hidden = !this.card.hidden;
      if (summary !== true) return (button.ariaExpanded = !this.card.hidden);
      Object.assign(this.card, { tabIndex: -1 }).focus({ preventScroll: true });
      button.remove();
    };
    this.card.hidden = true;
    this.card.before(button);
  }

  // A move that brings texts from elsewhere: the original, a file, a link or the history.
  put(move) {
    const unchecked = {};
    for (const [name, editor] of this.editors) {
      if (typeof move[name] !== "string") continue;
      clearTimeout(editor.timer);
      editor.setText(move[name]);
      Object.assign(editor, { isAhead: true, timer: null }).refresh();
      if (editor.control.sentWith) unchecked[editor.control.sentWith] = null;
    }
    this.drafted();
    this.change({ ...move, ...unchecked });
  }

  // The controls that say what is on show, without texts, hints and predictions.
  setting() {
    const isSetting = ([name]) => !this.editors.has(name) && !this.drawn.kept?.includes(name);
    return Object.fromEntries(Object.entries(this.state).filter(isSetting));
  }

  bringBack({ name, text, state }) {
    const resets = Object.keys(state ? this.setting() : {}).map((other) => [other, null]);
    this.put({ ...Object.fromEntries(resets), ...state, [name]: text });
  }

  remember(...entries) {
    this.history = joined(this.history, entries);
    this.earlier.show(this.history);
  }

  forget(entry) {
    this.history = this.history.filter((other) => other !== entry);
    this.keep();
    this.editors.forEach((editor) => editor.refresh());
  }

  // One question is out at a time. Moves made meanwhile wait for their turn.
  change(move) {
    this.waiting.push(move);
    if (this.host.ariaBusy !== "true") this.working = this.work();
  }

  async work() {
    this.host.ariaBusy = true;
    while (this.waiting.length) {
      let move = nextMove(this.waiting);
      if (!move) continue;
      for (const [name, editor] of this.editors) {
        if (move[editor.control.sentWith]) move = { ...move, [name]: editor.input.value };
      }
      const texts = [...this.editors].map(([name, editor]) => [name, this.state[name] ?? editor.control.default]);
      const [before, wanted] = [this.state, applyMove(this.state, move, Object.fromEntries(texts))];
      this.state = wanted;
      const slow = setTimeout(() => this.backend.status || this.tell(WAITING), PATIENCE);
      const frame = await this.backend.ask(wanted, this, move);
      clearTimeout(slow);
      if (frame) {
        if (!frame.error) this.state = frame.state; // an error may have come before some controls were read
        this.receive(frame, move);
      } else {
        this.state = before;
        this.tell(this.backend.noFrame);
        this.showControls(this.frame.controls);
      }
    }
    this.host.ariaBusy = false;
  }

  // Resolves once all that was typed and clicked has its frame.
  settle() {
    for (const editor of this.editors.values()) {
      if (editor.timer) editor.send();
    }
    return this.working;
  }

  receive(frame, move) {
    if ([WAITING, this.backend.noFrame].includes(this.notice.textContent) && !this.backend.greeting) this.tell("");
    for (const [name, editor] of this.editors) {
      if (move[name] === editor.input.value) editor.isAhead = false;
    }
    this.show(frame);
    this.keep();
  }

  drafted() {
    this.dim();
    this.keep();
  }

  // What is on show is dimmed from the first key until the kernel has answered for the new text.
  // An answer to an exercise waits for Check, and its feedback and hints are needed meanwhile.
  dim() {
    this.card.classList.toggle("behind", [...this.editors.values()].some((editor) => editor.isAhead && !editor.control.sentWith));
  }

  // Another tab may have stored something since. Its work stays until there is new work here, and then
  // joins the history.
  keep() {
    const { shelf } = this.backend;
    const theirs = shelf?.load() ?? null;
    if (shelf && JSON.stringify(theirs) !== this.lastSeen) this.isOlder = true;
    if (this.isOlder && workOf(this.record()) !== workOf(this.lastKept)) {
      this.remember(...textsOf(theirs));
      this.isOlder = false;
    }
    this.history = this.history.filter(({ name, text }) => this.editors.get(name)?.input.value !== text);
    this.earlier.show(this.history);
    const record = this.record();
    shelf?.store(this.isOlder ? withChanges(theirs, this.lastKept, record, this.drawn.kept ?? []) : record, this.frame);
    Object.assign(this, { lastKept: record, lastSeen: JSON.stringify(shelf?.load() ?? null) });
  }

  record() {
    const edited = [...this.editors].filter(([, editor]) => editor.isEdited);
    const edits = Object.fromEntries(edited.map(([name, editor]) => [name, editor.input.value]));
    // An answer that has had no verdict is not checked on return: it may be an endless loop.
    const unchecked = [...this.editors.values()].filter((editor) => editor.isAhead).map((editor) => editor.control.sentWith);
    const isKept = ([name]) => !this.editors.has(name) && !unchecked.includes(name);
    const others = Object.fromEntries(Object.entries(this.state).filter(isKept));
    return recordOf(this.origin, others, edits, this.history, this.drawn.kept ?? []);
  }

  tell(text) {
    this.notice.textContent = text;
  }

  // While a refused draft is being edited, the page keeps its layout and its diagram, but no verdict.
  show(frame) {
    const isEditing = [...this.editors.values()].some((editor) => editor.isOpen);
    const isRefused = Boolean(frame.error && isEditing);
    const focused = this.host.shadowRoot.activeElement;
    const settle = [this.pointing.keepPlace()];
    const drawn = isRefused ? this.drawn : frame;
    Object.assign(this, { frame, drawn });
    this.heading.textContent = frame.title;
    this.card.ariaLabel = frame.title || "figure";
    this.card.classList.toggle("stale", isRefused);
    this.card.classList.toggle("bare", !frame.title && !drawn.controls.length);
    this.showControls(frame.error && this.backend.live ? this.withEarlier(frame.controls) : frame.controls);
    showPanels(this.body, [drawn.root], settle, this.editors);
    this.editors.forEach((editor) => editor.report(frame.lines ?? [], isRefused ? frame.error : null));
    const field = [...this.editors.values()].find((editor) => editor.input === focused)?.field;
    if (focused?.isConnected) (field ?? focused).focus({ preventScroll: true });
    settle.forEach((finish) => finish());
    this.dim();
    this.link();
    this.host.dataset.shown = ++this.shown;
  }

  // A frame with an error lacks the controls that come after it. They stay, so that the toolbar holds still.
  withEarlier(controls) {
    const earlier = (this.offered ?? []).map((old) => {
      const value = this.state[old.name];
      const moved = old.kind === "text" ? { text: value ?? old.default } : { value: value ?? old.value };
      return controls.find((control) => control.name === old.name) ?? { ...old, ...moved };
    });
    return [...earlier, ...controls.filter((control) => !earlier.includes(control))];
  }

  showControls(controls) {
    this.offered = controls;
    const elements = controls.map((control) => {
      const isText = control.kind === "text";
      const [known, identity] = isText ? [this.editors, control.name] : [this.controls, controlIdentity(control)];
      if (!known.has(identity)) {
        known.set(identity, isText ? new Editor(control, this) : buildControl(control, (move) => this.change(move)));
      }
      const moved = this.waiting.some((move) => typeof move !== "function" && move[control.name]);
      if (!moved || isText) known.get(identity).show(control);
      return known.get(identity).element;
    });
    for (const [name, editor] of this.editors) {
      const isGone = !elements.includes(editor.element) && !(name in this.state);
      if (isGone && !editor.isAhead) editor.setText(editor.control.default);
    }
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
