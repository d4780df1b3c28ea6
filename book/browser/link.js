// A link to the page "Your own IR". Its fragment is `v1=` and the widget's state as deflated JSON in base 64.
// A state is only texts and the values of controls, and a browser sends no fragment to the server.
import { make } from "./dom.js";
import { copyText } from "./history.js";
import { addButtons, button, fileButton } from "./tools.js";

const PREFIX = "#v1=";
const LONGEST = 20_000_000; // bytes that a link may unpack to
const LONGEST_LINK = 1_000_000; // characters; Firefox and Chromium open no address of more than 1 and 2 MiB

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
    const state = { ...view.setting(), ...texts };
    const fragment = await pack(state);
    if (fragment.length > LONGEST_LINK || new Blob([JSON.stringify(state)]).size > LONGEST) {
      say("This is too long for a link that a browser can open. Choose Download, and send the file instead.");
      return;
    }
    const link = new URL(fragment, location.href).href;
    const field = make("input", { value: link, readOnly: true, ariaLabel: "The link", style: "width: 100%" });
    say((await copyText(link)) ? "Copied." : "Copy it from here.", field);
    field.select();
  }

  // The reader's own edits join the history. The fragment then goes, so that a reload keeps later edits.
  async function follow() {
    if (!/^#v\d+=/.test(location.hash)) return;
    let state;
    try {
      state = await unpack(location.hash);
    } catch {
      say("This link is cut short, damaged or too long, or was made by a later edition of the book.");
      return;
    }
    view.put({ ...Object.fromEntries(Object.keys(view.state).map((name) => [name, null])), ...state });
    await view.working;
    if (view.backend.status.hidden) history.replaceState(null, "", location.pathname);
  }

  addEventListener("hashchange", follow);
  follow();
}
