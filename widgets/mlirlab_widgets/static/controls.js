// Each kind of control is built once, and returns its element and a function that shows a new value.
import { labelled, make } from "./dom.js";

const caption = (control) => make("span", { className: "label" }, control.label);

function slider(control, pick) {
  let options = control.options;
  const input = labelled(make("input", { type: "range", min: 0 }), control.label);
  const output = make("output");
  const go = (position) => {
    input.value = position;
    output.textContent = options[input.value];
    pick(options[input.value]);
  };
  input.oninput = () => go(input.value);
  const step = (text, by, name) =>
    labelled(make("button", { className: "step", onclick: () => go(Number(input.value) + by) }, text), name);
  const back = step("‹", -1, `${control.label}: back`);
  const forward = step("›", 1, `${control.label}: forward`);
  const show = (latest) => {
    options = latest.options;
    input.max = options.length - 1;
    input.value = options.indexOf(latest.value);
    input.setAttribute("aria-valuetext", latest.value);
    output.textContent = latest.value;
    output.style.minWidth = `${Math.min(14, Math.max(...options.map((option) => option.length)))}ch`;
    back.ariaDisabled = latest.value === options[0];
    forward.ariaDisabled = latest.value === options.at(-1);
  };
  return [make("div", {}, caption(control), back, input, forward, output), show];
}

function segments(control, pick) {
  const buttons = control.options.map((option) => make("button", { onclick: () => pick(option) }, option));
  const group = labelled(make("span", { className: "segments", role: "group" }, ...buttons), control.label);
  const show = (latest) => buttons.forEach((each) => (each.ariaPressed = each.textContent === latest.value));
  return [make("div", {}, caption(control), group), show];
}

function choice(control, pick) {
  if (control.options.length <= 5 && control.options.join("").length <= 64) return segments(control, pick);
  const options = control.options.map((option) => make("option", { value: option }, option));
  const select = make("select", { onchange: () => pick(select.value) }, ...options);
  return [make("label", {}, caption(control), select), (latest) => (select.value = latest.value)];
}

function toggle(control, pick) {
  const input = make("input", { type: "checkbox", role: "switch" });
  input.onchange = () => pick(control.options[Number(input.checked)]);
  const show = (latest) => (input.checked = latest.value === latest.options[1]);
  return [make("label", {}, input, control.label), show];
}

function button(control, _pick, change) {
  let click = null; // it is read when the move's turn comes, so a second press builds on the first
  const element = make("button", { onclick: () => change(() => click) }, control.name);
  const show = (latest) => {
    click = latest.click;
    element.ariaDisabled = !click;
  };
  return [make("div", {}, element), show];
}

const KINDS = { slider, choice, toggle, button };

// A control is rebuilt only when this changes.
export function controlIdentity(control) {
  const options = control.kind === "choice" ? control.options : null;
  return JSON.stringify([control.kind, control.name, control.label, control.resets, options]);
}

export function buildControl(control, change) {
  const resets = Object.fromEntries((control.resets ?? []).map((name) => [name, null]));
  const pick = (value) => change({ ...resets, [control.name]: value });
  const [element, show] = KINDS[control.kind](control, pick, change);
  element.className = `control ${control.kind}`;
  element.dataset.name = control.name;
  return { element, show };
}
