// The row of buttons for a reader's work on a page.
import { make } from "./dom.js";

export const button = (label, onclick) => make("button", { onclick }, label);

export function fileButton(label, opened) {
  const input = make("input", { type: "file", hidden: true });
  input.onchange = () => {
    if (input.files.length) opened(input.files[0]);
    input.value = "";
  };
  return make("span", {}, button(label, () => input.click()), input);
}

// Returns a function that says something under the buttons.
export function addButtons(after, ...buttons) {
  const status = make("div", { role: "status" });
  after.after(make("div", { className: "your-work" }, ...buttons, status));
  return (...words) => status.replaceChildren(...words);
}
