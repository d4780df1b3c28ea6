// Pyodide with Graphviz, NumPy and mlirlab in it. The pages' worker and JupyterLite's kernel both start here.
import { equip } from "./equip.mjs";
import { loadPyodide as loadBare } from "./pyodide.mjs";
import { instance } from "./viz.js";

const beside = (name) => new URL(name, import.meta.url).href;
const plainFetch = fetch;
const NEWLINE = 10;

async function download(address, options) {
  const reply = await plainFetch(address, options);
  const name = reply.url.split("/").at(-1);
  if (!reply.ok) throw new Error(`${name}: status ${reply.status}`);
  if (name.endsWith(".wasm") && reply.headers.get("Content-Type") !== "application/wasm") {
    throw new Error(`${name} was not served as application/wasm`);
  }
  return reply;
}

// Pyodide tells nothing of its downloads, and waits for ever if one fails. So they are watched from here.
async function watchingDownloads(work, progress) {
  const sizes = await (await download(beside("sizes.json"))).json();
  const total = Object.values(sizes).reduce((sum, size) => sum + size);
  let arrived = 0;
  const counter = () => new WritableStream({ write: (chunk) => progress((arrived += chunk.length) / total) });
  return new Promise((resolve, reject) => {
    globalThis.fetch = (address, options) => {
      const reply = download(address, options);
      reply.then((each) => each.url.split("/").at(-1) in sizes && each.clone().body.pipeTo(counter())).catch(reject);
      return reply;
    };
    work().then(resolve, reject);
  }).finally(() => (globalThis.fetch = plainFetch));
}

// See pack_packages in book/tools/precompile.py.
async function filesIn(reply) {
  const bytes = new Uint8Array(await new Response(reply.body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
  let end = bytes.indexOf(NEWLINE) + 1;
  const listing = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  return listing.map(([name, size]) => [name, bytes.subarray(end, (end += size))]);
}

export async function loadPyodide(options = {}, progress = () => {}) {
  const parts = () => [loadBare({ ...options, indexURL: beside(".") }), instance(), fetch(beside("packages.bin")).then(filesIn)];
  const [pyodide, graphviz, files] = await watchingDownloads(() => Promise.all(parts()), progress);
  equip(pyodide, graphviz);
  for (const [name, contents] of files) {
    pyodide.FS.mkdirTree(name.slice(0, name.lastIndexOf("/")), 0o755);
    pyodide.FS.writeFile(name, contents);
  }
  pyodide.runPython("import importlib; importlib.invalidate_caches()");
  return pyodide;
}
