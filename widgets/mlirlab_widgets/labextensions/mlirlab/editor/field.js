// @ts-check
// CodeMirror in the place of a widget's text area. JupyterLab and the book each hand it their own CodeMirror.
/** @import { StateEffectType, Text } from "@codemirror/state" */
/** @import { Language } from "@codemirror/language" */
/** @import { CodeMirror, Field, FieldOptions, Marks, Patterns } from "./types.js" */
import { completion } from "./completion.js";
import { languageByText, looksLikeMlir, mlirLanguage } from "./mlir.js";

/** @type {(colour: string, percent: number) => string} */
const tint = (colour, percent) => `color-mix(in srgb, var(--${colour}) ${percent}%, transparent)`;

// The variables and the classes of tokens are the widget's own.
const THEME = {
  "&": { maxHeight: "680px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "inherit", fontVariantLigatures: "none", borderRadius: "7px" },
  ".cm-content": { padding: "6px 0 20px", caretColor: "currentColor", outline: "none" },
  ".cm-gutters": { border: "none", background: "var(--ground)", color: "var(--faint)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "4.5ch" },
  ".cm-line": { paddingLeft: "7ch", textIndent: "-6ch" }, // a long line goes on further in than it began
  ".cm-line.wrong": { background: tint("wrong", 12), boxShadow: "inset 3px 0 var(--wrong)" },
  ".cm-line.cited": { background: tint("focus", 18) },
  ".error": { textDecoration: "underline wavy var(--wrong) 1.5px", textDecorationSkipInk: "none", textUnderlineOffset: "3px" },
  "&.cm-focused .cm-matchingBracket": { background: tint("focus", 40), outline: "1px solid var(--focus)" },
  ".cm-tooltip": {
    maxHeight: "150px", margin: "0", padding: "2px", overflowY: "auto", listStyle: "none",
    border: "1px solid #8a8f98", borderRadius: "6px", background: "var(--ground)", boxShadow: "0 2px 8px #0003",
  },
  ".cm-tooltip li": { padding: "0 8px", borderRadius: "4px", cursor: "pointer" },
  ".cm-tooltip li:hover": { background: "#8a8f9826" },
  ".cm-tooltip li[aria-selected=true]": { background: "var(--ink)", color: "var(--ground)" },
};

/** @param {CodeMirror} cm */
function colours({ language, highlight: { tags } }) {
  const kinds = {
    comment: [tags.comment],
    string: [tags.string],
    value: [tags.special(tags.variableName)],
    label: [tags.labelName, tags.function(tags.definition(tags.variableName))],
    type: [tags.standard(tags.variableName)],
    op: [tags.keyword],
    number: [tags.number],
  };
  const styles = Object.entries(kinds).map(([kind, tag]) => ({ tag, class: `t-${kind}` }));
  return language.syntaxHighlighting(language.HighlightStyle.define(styles));
}

/**
 * @param {CodeMirror} cm
 * @param {Text} doc
 * @param {Marks} marks
 * @param {number} firstLine
 */
function decorations({ view: { Decoration } }, doc, { lines, tone, errors }, firstLine) {
  /** @param {number} number */
  const exists = (number) => number >= firstLine && number < firstLine + doc.lines;
  /** @param {number} number */
  const lineAt = (number) => doc.line(number - firstLine + 1);
  const ranges = lines.filter(exists).map((number) => Decoration.line({ class: tone }).range(lineAt(number).from));
  for (const { line, column, length, message } of errors.filter((error) => exists(error.line))) {
    const letters = [...lineAt(line).text];
    if (!letters.length) continue;
    const start = Math.min(column, letters.length) - 1; // what is missing at the end is shown on the last letter
    const [from, to] = [start, start + Math.max(length, 1)].map((count) => lineAt(line).from + letters.slice(0, count).join("").length);
    ranges.push(Decoration.mark({ class: "error", attributes: { title: message } }).range(from, to));
  }
  return Decoration.set(ranges, true);
}

/**
 * The list of completions stays inside the widget, since a notebook cuts off what sticks out of an output.
 * @param {Element} host
 */
function roomIn(host) {
  const { left, right, top, bottom } = host.getBoundingClientRect();
  return { left, right, top: Math.max(top, 0), bottom: Math.min(bottom, innerHeight) };
}

/**
 * @param {CodeMirror} cm
 * @param {Patterns} patterns
 * @param {Language} [python] only the book has answers in its widgets
 * @returns {(options: FieldOptions) => Field}
 */
export function fieldMaker(cm, patterns, python) {
  const { EditorState, Prec, StateEffect, StateField } = cm.state;
  const { Decoration, EditorView, keymap, lineNumbers, tooltips } = cm.view;
  const mlir = mlirLanguage(cm, patterns);
  const common = [
    EditorView.theme(THEME),
    EditorView.lineWrapping, // so that no error is out of sight
    colours(cm),
    cm.language.bracketMatching(),
    cm.commands.history(),
    keymap.of([...cm.commands.defaultKeymap, ...cm.commands.historyKeymap]),
  ];
  /** @type {StateEffectType<Marks>} */
  const setMarks = StateEffect.define();

  return ({ text, label, firstLine, isAnswer, opNames, root, onKey }) => {
    const marked = StateField.define({
      create: () => Decoration.none,
      update(old, change) {
        const marks = change.effects.find((effect) => effect.is(setMarks))?.value;
        return marks ? decorations(cm, change.newDoc, marks, firstLine) : old.map(change.changes);
      },
      provide: (field) => EditorView.decorations.from(field),
    });
    const extensions = [
      common,
      marked,
      lineNumbers({ formatNumber: (number) => String(number + firstLine - 1) }),
      tooltips({ position: "absolute", tooltipSpace: () => roomIn(root.host) }),
      Prec.high(EditorView.domEventHandlers({ keydown: onKey })),
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of((update) => update.docChanged && update.view.contentDOM.dispatchEvent(new Event("input"))),
    ];
    const asMlir = [mlir, Prec.highest(completion(cm, opNames))];
    const asPython = python ? [python, cm.language.indentUnit.of("    ")] : [];
    /** @param {string} doc */
    const languageOf = (doc) => (!isAnswer || looksLikeMlir(doc) ? asMlir : asPython);
    /** @param {string} doc */
    const stateOf = (doc) => EditorState.create({ doc, extensions: [extensions, languageByText(cm, doc, languageOf)] });
    const view = new EditorView({ state: stateOf(text), root });

    // The browser's own `input` comes before CodeMirror has read the change.
    view.contentDOM.addEventListener("input", (event) => event.isTrusted && event.stopImmediatePropagation());
    const input = Object.defineProperties(view.contentDOM, {
      value: {
        get: () => view.state.doc.toString(),
        set(doc) {
          view.setState(stateOf(doc));
        },
      },
      setSelectionRange: { value: (/** @type {number} */ anchor, /** @type {number} */ head) => view.dispatch({ selection: { anchor, head } }) },
    });
    return { element: view.dom, input, focus: () => view.focus(), mark: (marks) => view.dispatch({ effects: setMarks.of(marks) }) };
  };
}
