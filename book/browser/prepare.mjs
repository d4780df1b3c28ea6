// At build time, under Node.js: runs a Python file in Pyodide, with a folder of this machine as /build.
import { readFileSync } from "node:fs";
import { argv, exit } from "node:process";
import { instance } from "@viz-js/viz";
import { loadPyodide } from "pyodide";
import { equip } from "./equip.mjs";

const [script, folder] = argv.slice(2);
const [pyodide, graphviz] = await Promise.all([loadPyodide(), instance()]);
equip(pyodide, graphviz);
pyodide.mountNodeFS("/build", folder);
try {
  pyodide.runPython(readFileSync(script, "utf8"));
} catch (error) {
  console.error(error.message); // Node.js would quote Pyodide's source, which is one very long line
  exit(1);
}
