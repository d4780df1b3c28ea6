// What mlirlab needs of a new Pyodide, in a browser and at build time.
export function equip(pyodide, graphviz) {
  pyodide.registerJsModule("viz_js", { svg: (dot) => graphviz.render(dot, { format: "svg" }) });
  // platformdirs gives no cache for the parser's tables in a home that everyone may write, as Emscripten's is.
  for (const folder of ["/", "/home", "/home/pyodide"]) pyodide.FS.chmod(folder, 0o755);
}
