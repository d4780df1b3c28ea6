// The two ways in: a notebook calls `render`, and a finished page or a saved output holds <mlirlab-frames> elements.
import { View } from "./view.js";

const RECORDED = {
  noFrame: "This page holds no picture for that choice. In the lab (“mlirlab lab”) every choice works.",
  cannotEdit: "Editing needs Python behind the page. Install mlirlab and run “mlirlab lab”.",
};
const WAKE_FIRST = "This widget is asleep. Wake it first: choose Run ▸ Run All Cells.";
const ASLEEP = {
  greeting: "This is how it was last seen. To wake it, choose Run ▸ Run All Cells.",
  noFrame: WAKE_FIRST,
  cannotEdit: WAKE_FIRST,
};

const MOST_SEEN = 200;

function stateKey(state) {
  return JSON.stringify(Object.keys(state).sort().map((name) => [name, state[name]]));
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { frames, pieces, states } = await new Response(stream).json();
  const numbers = new Map(states.map(([state, number]) => [stateKey(state), number]));
  const piece = (number) => {
    const found = pieces[number];
    return found.children ? { ...found, children: found.children.map(piece) } : found;
  };
  return (state) => {
    const frame = frames[numbers.get(stateKey(state))];
    return frame && { ...frame, controls: frame.controls.map(piece), root: piece(frame.root) };
  };
}

class RecordedWidget extends HTMLElement {
  async connectedCallback() {
    if (this.started) return;
    this.started = true;
    const lookUp = await unpack(this.dataset.frames);
    this.style.display = "block";
    const recorded = this.dataset.asleep ? { ask() {}, ...ASLEEP } : { ask: lookUp, ...RECORDED };
    const backend = (await window.mlirlabBook?.(this, recorded)) ?? recorded; // from the book's _static/book.js
    const view = new View(lookUp({}), backend);
    this.replaceChildren(view.host);
    backend.started?.(view);
  }
}

if (!customElements.get("mlirlab-frames")) customElements.define("mlirlab-frames", RecordedWidget);

// The questions go by a plain widget of their own, which hears its messages however late this script starts.
async function render({ model, el }) {
  const channel = await model.widget_manager.get_model(model.get("channel"));
  const shelf = window.mlirlabShelf?.(model.get("channel")); // from labextensions/mlirlab/lab.js
  const answers = new Map();
  const seen = new Map([[stateKey({}), { frame: model.get("first"), saved: model.get("first_saved") }]]); // a frame that was seen is not asked for again
  const hear = (answer) => {
    answers.get(answer.id)?.(answer);
    answers.delete(answer.id);
  };
  channel.on("msg:custom", hear);
  const askKernel = (state) =>
    new Promise((resolve) => {
      const id = Math.random(); // two views of one widget hear each other's answers
      answers.set(id, resolve);
      channel.send({ id, state }, {});
    });
  const ask = async (state) => {
    const answer = seen.get(stateKey(state)) ?? (await askKernel(state));
    if (!answer.frame.error) seen.set(stateKey(state), answer).set(stateKey(answer.frame.state), answer);
    if (seen.size > MOST_SEEN) seen.delete(seen.keys().next().value);
    shelf?.show(answer.saved);
    return answer.frame;
  };
  const view = new View(model.get("first"), { ask, live: true, shelf, loadEditor: window.mlirlabEditor });
  shelf?.beforeSaving(() => view.settle());
  el.append(view.host);
  return () => {
    channel.off("msg:custom", hear);
    shelf?.beforeSaving(() => {});
  };
}

export default { render };
