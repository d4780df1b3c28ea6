// A link to the page "Your own IR". Its fragment is `v1=` and the widget's state as deflated JSON in base 64.
// A state is only texts and the values of controls, and a browser sends no fragment to the server.
import { addButtons, button, fileButton, make } from "./tools.js";

const PREFIX = "#v1=";
const LONGEST = 20_000_000; // bytes that a link may unpack to

const through = (bytes, stream) => new Blob([bytes]).stream().pipeThrough(stream);

async function pack(state) {
  const packed = await new Response(through(JSON.stringify(state), new CompressionStream("deflate"))).arrayBuffer();
  const letters = Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join("");
  return PREFIX + btoa(letters).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

async function unpack(fragment) {
  if (!fragment.startsWith(PREFIX)) throw new Error("another version");
  const letters = atob(fragment.slice(PREFIX.length).replaceAll("-", "+").replaceAll("_", "/"));
  let size = 0;
  const limit = new TransformStream({
    transform: (chunk, stream) => ((size += chunk.length) > LONGEST ? stream.error() : stream.enqueue(chunk)),
  });
  const bytes = Uint8Array.from(letters, (letter) => letter.charCodeAt(0));
  const state = await new Response(through(bytes, new DecompressionStream("deflate")).pipeThrough(limit)).json();
  if (Object.values(state).some((value) => typeof value !== "string")) throw new Error("not a state");
  return state;
}

export function offerLink(view, open) {
  const say = addButtons(document.querySelector("article h1 + p"), fileButton("Open a file", open), button("Copy a link", share));

  // The texts are spelled out, so that the link shows the same once the book has other examples.
  async function share() {
    await view.settle();
    const shown = view.offered.filter((control) => control.kind === "text");
    const texts = Object.fromEntries(shown.map(({ name }) => [name, view.editors.get(name).input.value]));
    const link = new URL(await pack({ ...view.state, ...texts }), location.href).href;
    const field = make("input", { value: link, readOnly: true, ariaLabel: "The link", style: "width: 100%" });
    try {
      await navigator.clipboard.writeText(link);
      say("Copied.", field);
    } catch {
      say("Copy it from here.", field);
    }
    field.select();
  }

  // The reader's own edit is set aside. The fragment then goes, so that a reload keeps later edits.
  async function follow() {
    if (!/^#v\d+=/.test(location.hash)) return;
    let state;
    try {
      state = await unpack(location.hash);
    } catch {
      say("This link is cut short or damaged, or was made by a later edition of the book.");
      return;
    }
    for (const [name, editor] of view.editors) {
      if (!(name in state) || state[name] === editor.input.value) continue;
      if (editor.isEdited) view.aside[name] = editor.input.value;
      editor.input.value = state[name];
      editor.isAhead = true;
      editor.refresh();
    }
    view.dim();
    view.change(() => ({ ...Object.fromEntries(Object.keys(view.state).map((name) => [name, null])), ...state }));
    await view.working;
    if (view.backend.status.hidden) history.replaceState(null, "", location.pathname);
  }

  addEventListener("hashchange", follow);
  follow();
}
