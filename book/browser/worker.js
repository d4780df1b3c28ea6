// Calls a function of mlirlab_widgets.core.browser for each message, away from the page's own thread.
let started;

async function start() {
  const { loadPyodide } = await import("./start.mjs");
  const pyodide = await loadPyodide({ stdin: () => null }, (share) => postMessage({ share }));
  const python = pyodide.pyimport("mlirlab_widgets.core.browser");
  python.report_progress_to((progress) => postMessage({ progress }));
  return python;
}

onmessage = async ({ data: { name, values } }) => {
  let python;
  try {
    python = await (started ??= start());
  } catch (error) {
    postMessage({ failure: `Python could not be loaded (${error.message}). Check your connection.` });
    return;
  }
  postMessage({ running: true });
  try {
    postMessage({ result: python[name](...values) });
  } catch (error) {
    const cause = String(error.message).trim().split("\n").at(-1);
    const [, ours] = cause.match(/^mlirlab\S*Error: error: (.*)/) ?? [];
    postMessage({ failure: ours ? `${ours}.` : `Python gave up: ${cause}.` });
  }
};
