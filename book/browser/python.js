// The page's one Python. It starts with the first call, and answers one call at a time.
const calls = [];
let worker;

// `report` hears what is going on. `cancel` gives up this call alone; the others get a new Python if need be.
export function callPython(name, values, report) {
  const call = { name, values, report };
  const result = new Promise((resolve, reject) => Object.assign(call, { resolve, reject }));
  calls.push(call);
  if (calls.length === 1) sendFirst();
  else report("Waiting for Python, which is busy with another part of this page.");
  return { result, cancel: () => fail(call, "Stopped.") };
}

function sendFirst() {
  if (!calls.length) return;
  if (!worker) {
    worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }) => hear(data);
    worker.onerror = () => fail(calls[0], "Python could not be loaded. Check your connection.");
    hear({ share: 0 });
  }
  worker.postMessage({ name: calls[0].name, values: calls[0].values });
}

function hear(message) {
  if ("share" in message) {
    const loading = `Loading Python into this page, once for the whole book: ${Math.floor(message.share * 100)}%`;
    for (const call of calls) call.report(message.share < 1 ? loading : "Starting Python…");
  } else if (message.running) {
    calls.slice(1).forEach((call) => call.report("Waiting for Python, which is busy with another part of this page."));
    calls[0].report("Computing…");
  } else if ("progress" in message) {
    const { progress } = message;
    calls[0].report(progress ? `${progress[0].toUpperCase()}${progress.slice(1)}…` : "Computing…");
  } else if (message.failure) {
    fail(calls[0], message.failure);
  } else {
    calls.shift().resolve(message.result);
    sendFirst();
  }
}

function fail(call, reason) {
  const place = calls.indexOf(call);
  if (place < 0) return;
  calls.splice(place, 1);
  call.reject(new Error(reason));
  if (place === 0) {
    worker.onmessage = worker.onerror = null;
    worker.terminate();
    worker = null;
    sendFirst();
  }
}
