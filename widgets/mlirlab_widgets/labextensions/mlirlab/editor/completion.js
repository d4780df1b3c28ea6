// @ts-check
// The list of names under the cursor. JupyterLab does not share CodeMirror's own, so this one is a plain tooltip.
/** @import { EditorState, StateEffectType, StateField } from "@codemirror/state" */
/** @import { EditorView } from "@codemirror/view" */
/** @import { CodeMirror } from "./types.js" */
import { completions } from "./names.js";

/**
 * `chosen` is -1 until an arrow key is pressed, so that Enter still ends a line.
 * @typedef {{ from: number, names: string[], chosen: number } | null} Offer
 */

/**
 * @param {CodeMirror} cm
 * @param {string[]} opNames
 */
export function completion({ state: { StateEffect, StateField }, view: { EditorView, showTooltip } }, opNames) {
  /** @type {StateEffectType<Offer>} */
  const setOffer = StateEffect.define();

  /**
   * @param {EditorState} state
   * @param {boolean} isAsked whether to offer names before any letter is typed
   * @returns {Offer}
   */
  function offerAt(state, isAsked) {
    const { head, empty } = state.selection.main;
    if (!empty || /\w/.test(state.sliceDoc(head, head + 1))) return null;
    const { word, names } = completions(state.sliceDoc(0, head), opNames);
    const isUseful = names.some((name) => name !== word) && (isAsked || (word && !names.includes(word)));
    return isUseful ? { from: head - word.length, names, chosen: isAsked ? 0 : -1 } : null;
  }

  /** @type {StateField<Offer>} */
  const offered = StateField.define({
    create: () => /** @type {Offer} */ (null),
    update(offer, change) {
      for (const effect of change.effects) if (effect.is(setOffer)) return effect.value;
      if (change.isUserEvent("input.type") || (offer && change.isUserEvent("delete"))) return offerAt(change.state, false);
      return change.docChanged || change.selection ? null : offer;
    },
  });

  /**
   * @param {EditorView} view
   * @param {NonNullable<Offer>} offer
   * @param {number} position
   */
  function accept(view, { from, names }, position) {
    const changes = { from, to: view.state.selection.main.head, insert: names[position] };
    view.dispatch({ changes, selection: { anchor: from + changes.insert.length }, userEvent: "input.complete" });
  }

  /**
   * @param {EditorView} view
   * @param {NonNullable<Offer>} offer
   */
  function list(view, offer) {
    const dom = Object.assign(document.createElement("ul"), { id: "completions", role: "listbox", ariaLabel: "Completions" });
    offer.names.forEach((name, position) => {
      const item = Object.assign(document.createElement("li"), { id: `completion-${position}`, textContent: name });
      dom.append(Object.assign(item, { role: "option", ariaSelected: position === offer.chosen }));
      item.onclick = () => accept(view, offer, position);
    });
    dom.onmousedown = (event) => event.preventDefault(); // the editor keeps the focus
    const positioned = () => {
      const item = /** @type {HTMLElement | undefined} */ (dom.children[offer.chosen]);
      if (item) dom.scrollTop = item.offsetTop - (dom.clientHeight - item.offsetHeight) / 2;
    };
    return { dom, positioned };
  }

  /**
   * Says whether it has used the key.
   * @param {KeyboardEvent} event
   * @param {EditorView} view
   */
  function keydown(event, view) {
    const offer = view.state.field(offered);
    /** @param {Offer} next */
    const show = (next) => view.dispatch({ effects: setOffer.of(next) });
    if (event.ctrlKey && event.key === " ") show(offerAt(view.state, true));
    else if (!offer || event.shiftKey || event.ctrlKey || event.altKey || event.metaKey) return false;
    else if (event.key === "Escape") show(null);
    else if (event.key === "ArrowDown") show({ ...offer, chosen: (offer.chosen + 1) % offer.names.length });
    else if (event.key === "ArrowUp") show({ ...offer, chosen: (offer.chosen > 0 ? offer.chosen : offer.names.length) - 1 });
    else if (event.key === "Tab" || (event.key === "Enter" && offer.chosen >= 0)) accept(view, offer, Math.max(offer.chosen, 0));
    else return false;
    return true;
  }

  return [
    offered,
    showTooltip.from(offered, (offer) => offer && { pos: offer.from, create: (view) => list(view, offer) }),
    EditorView.focusChangeEffect.of((_, hasFocus) => (hasFocus ? null : setOffer.of(null))),
    EditorView.domEventHandlers({ keydown }),
    EditorView.contentAttributes.from(offered, (offer) => ({
      "aria-autocomplete": "list",
      ...(offer && { "aria-controls": "completions" }),
      ...(offer && offer.chosen >= 0 && { "aria-activedescendant": `completion-${offer.chosen}` }),
    })),
  ];
}
