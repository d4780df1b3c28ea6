// A reader's short visit to a lesson, in a frame of this page. It reports to the test's server.
const { lesson, exercise, answer } = await (await fetch("plan.json")).json();
const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { width: 1200, height: 800 }));
const seen = [];

async function until(what, find) {
  await fetch("report", { method: "POST", body: JSON.stringify({ waitingFor: what }) });
  while (!find()) await new Promise((resolve) => setTimeout(resolve, 100));
  seen.push(what);
  return find();
}

const loaded = (action) => new Promise((resolve) => action((frame.onload = resolve)));
const widgets = (selector) => [...frame.contentDocument.querySelectorAll(`${selector} .mlirlab-widget`)].map((host) => host.shadowRoot);
const button = (widget, name) => [...widget.querySelectorAll("button")].find((each) => each.textContent.endsWith(name));
const editable = () => widgets("").find((widget) => button(widget, "Edit the IR"));
const asked = () => widgets(`[data-cell=answer-${exercise}]`)[0];
const isRefused = () => editable()?.querySelector(".problem")?.textContent.includes("no.such_op");
const isRight = () => asked()?.querySelector(".body").textContent.includes("Right.");

function hasEditor(widget) {
  widget.querySelector(".sheet").scrollIntoView({ behavior: "instant" });
  return widget.querySelector(".cm-content");
}

function type(widget, text) {
  Object.assign(widget.querySelector(".cm-content"), { value: text }).dispatchEvent(new Event("input"));
}

await loaded(() => (frame.src = lesson));
await until("widgets", () => editable() && widgets("").length === frame.contentDocument.querySelectorAll("mlirlab-frames").length);
button(editable(), "Edit the IR").click();
await until("the editor", () => hasEditor(editable()));
type(editable(), "no.such_op");
await until("the edit's error", isRefused);
await until("the answer's editor", () => hasEditor(asked()));
type(asked(), answer);
button(asked(), "Check").click();
await until("the verdict", isRight);
await loaded(() => frame.contentWindow.location.reload());
await until("both after a reload", () => isRefused() && isRight());
await fetch("report", { method: "POST", body: JSON.stringify({ seen }) });
