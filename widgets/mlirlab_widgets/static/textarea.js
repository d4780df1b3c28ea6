// @ts-check
// A text area with line numbers. It is the editor until CodeMirror has come, and wherever there is no CodeMirror.
/** @import { Field, FieldOptions } from "../labextensions/mlirlab/editor/types.js" */
import { labelled, make } from "./dom.js";

/**
 * @param {FieldOptions} options
 * @returns {Field}
 */
export function textAreaField({ text, label, firstLine, onKey }) {
  /** @type {HTMLTextAreaElement} */
  const input = labelled(make("textarea", { spellcheck: false, wrap: "off", value: text }), label);
  input.setAttribute("autocapitalize", "off");
  input.setSelectionRange(0, 0);
  input.onkeydown = (event) => {
    onKey(event);
    if (event.key !== "Enter" || event.isComposing || event.defaultPrevented) return;
    const before = input.value.slice(0, input.selectionStart);
    const indent = before.slice(before.lastIndexOf("\n") + 1).match(/^ */)?.[0];
    // This old command is still the only way to insert text that the browser's undo knows about.
    if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
  };
  const backdrop = make("div", { className: "backdrop", ariaHidden: true });
  return {
    element: make("div", { className: "plain" }, backdrop, input),
    input,
    focus: () => input.focus({ preventScroll: true }),
    mark({ lines, tone }) {
      const numbers = input.value.split("\n").map((_, index) => index + firstLine);
      backdrop.replaceChildren(...numbers.map((number) => make("div", { className: lines.includes(number) ? tone : "" }, number)));
    },
  };
}
