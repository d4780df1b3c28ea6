// Pyodide with Graphviz, NumPy and mlirlab in it. The pages' worker and JupyterLite's kernel both start here.
import { loadPyodide as loadBare } from "./pyodide.mjs";
import { instance } from "./viz.js";

const beside = (name) => new URL(name, import.meta.url).href;

async function download(name, heard) {
  const reply = await fetch(beside(name));
  if (!reply.ok) throw new Error(`${name}: status ${reply.status}`);
  const counter = new TransformStream({
    transform(chunk, stream) {
      heard(chunk.length);
      stream.enqueue(chunk);
    },
  });
  return new Response(reply.body.pipeThrough(counter)).arrayBuffer();
}

// Pyodide waits for ever if one of its own downloads fails, so those are fetched here first, into the cache.
export async function loadPyodide(options = {}, progress = () => {}) {
  const sizes = JSON.parse(new TextDecoder().decode(await download("sizes.json", () => {})));
  let missing = Object.values(sizes).reduce((sum, size) => sum + size);
  const total = missing;
  const heard = (bytes) => progress(1 - (missing -= bytes) / total);
  const own = Promise.all([download("pyodide.asm.wasm", heard), download("python_stdlib.zip", heard)]);
  const [pyodide, graphviz, packages] = await Promise.all([
    own.then(() => loadBare({ ...options, indexURL: beside(".") })),
    instance(),
    download("packages.zip", heard),
  ]);
  pyodide.registerJsModule("viz_js", { svg: (dot) => graphviz.render(dot, { format: "svg" }) });
  pyodide.unpackArchive(packages, "zip", { extractDir: "/" });
  pyodide.runPython("import importlib; importlib.invalidate_caches()");
  return pyodide;
}
