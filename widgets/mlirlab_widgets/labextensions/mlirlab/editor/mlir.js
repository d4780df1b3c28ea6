// @ts-check
// MLIR as a language of CodeMirror. The listings take their colours from the same patterns.
/** @import { Extension } from "@codemirror/state" */
/** @import { CodeMirror, Patterns } from "./types.js" */

const ENOUGH = 5000; // characters, to tell the language of a text
const FIRST_CODE = /^[ \t]*(?!#(?![\w.]+ *=))\S.*/m; // `#map = …` is MLIR, and any other `#` begins a comment
const STARTS_MLIR = /^\s*(\/\/|[!#%][\w$.-]+.*=|module\b|"\w+\.|(func|gpu|memref|transform)\.\w+ )/;

/**
 * Whether an answer is MLIR, and not Python or a few numbers.
 * @param {string} text
 */
export function looksLikeMlir(text) {
  return STARTS_MLIR.test(text.match(FIRST_CODE)?.[0] ?? "");
}

/**
 * Gives an editor the language that its text has, now and after each change.
 * @param {CodeMirror} cm
 * @param {string} text
 * @param {(text: string) => Extension} languageOf
 */
export function languageByText({ state: { Compartment, EditorState } }, text, languageOf) {
  const language = new Compartment();
  const follow = EditorState.transactionExtender.of((change) => {
    const wanted = change.docChanged && languageOf(change.newDoc.sliceString(0, ENOUGH));
    return wanted && wanted !== language.get(change.startState) ? { effects: language.reconfigure(wanted) } : null;
  });
  return [language.of(languageOf(text)), follow];
}

/**
 * @param {CodeMirror} cm
 * @param {Patterns} patterns
 */
export function mlirLanguage({ language, highlight: { tags } }, patterns) {
  const tokenTable = {
    comment: tags.comment,
    string: tags.string,
    value: tags.special(tags.variableName),
    label: tags.labelName,
    type: tags.standard(tags.variableName), // JupyterLab's themes have no colour for `typeName`
    op: tags.keyword,
    number: tags.number,
  };
  const rules = Object.entries(patterns).map(([kind, pattern]) => ({ kind, pattern: new RegExp(pattern, "y") }));
  return language.StreamLanguage.define({
    name: "mlir",
    // Kinds such as "type" mean something else to CodeMirror, so ours get a prefix.
    tokenTable: Object.fromEntries(Object.entries(tokenTable).map(([kind, tag]) => [`mlir-${kind}`, tag])),
    languageData: { commentTokens: { line: "//" } },
    token(stream) {
      if (stream.sol() && stream.match(/^%%\w.*/)) return "meta"; // a cell's magic
      for (const { kind, pattern } of rules) {
        pattern.lastIndex = stream.pos;
        if (!pattern.test(stream.string)) continue;
        stream.pos = pattern.lastIndex;
        return kind in tokenTable ? `mlir-${kind}` : null;
      }
      stream.next();
      return null;
    },
  });
}
