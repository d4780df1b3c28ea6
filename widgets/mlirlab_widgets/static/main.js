// The two ways in: JupyterLab calls `render`, and a finished page holds <mlirlab-frames> elements.
import { View } from "./view.js";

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
    this.replaceChildren(new View(lookUp({}), lookUp, false).host);
  }
}

if (!customElements.get("mlirlab-frames")) customElements.define("mlirlab-frames", RecordedWidget);

function render({ model, el }) {
  const answers = new Map();
  model.on("msg:custom", ({ id, frame }) => {
    answers.get(id)?.(frame);
    answers.delete(id);
  });
  const ask = (state) =>
    new Promise((resolve) => {
      const id = Math.random(); // two views of one widget hear each other's answers
      answers.set(id, resolve);
      model.send({ id, state });
    });
  el.append(new View(model.get("first"), ask, true).host);
}

export default { render };
