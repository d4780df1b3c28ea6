// At build time, under Node.js: runs a Python file in Pyodide, with a folder of this machine as /build.
import { readFileSync } from "node:fs";
import { argv } from "node:process";
import { loadPyodide } from "pyodide";

const [script, folder] = argv.slice(2);
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/build", folder);
pyodide.runPython(readFileSync(script, "utf8"));
