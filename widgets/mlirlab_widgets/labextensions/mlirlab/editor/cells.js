// @ts-check
// In JupyterLab, a cell under `%%mlir` is highlighted as MLIR, and so is one under `%%answer` that holds MLIR.
/** @import { CodeMirror, Patterns } from "./types.js" */
import { languageByText, looksLikeMlir, mlirLanguage } from "./mlir.js";

/** @param {string} source */
function holdsMlir(source) {
  const [, magic, rest] = source.match(/^\s*%%(mlir|answer)\b.*\n?([^]*)/) ?? [];
  return magic === "mlir" || (magic === "answer" && looksLikeMlir(rest));
}

/**
 * @param {CodeMirror} cm
 * @param {Patterns} patterns
 * @returns {(source: string) => import("@codemirror/state").Extension} for the editor of a cell with that text
 */
export function cellHighlighter(cm, patterns) {
  const [mlir, unchanged] = [cm.state.Prec.highest(mlirLanguage(cm, patterns)), cm.state.Prec.highest([])];
  return (source) => languageByText(cm, source, (text) => (holdsMlir(text) ? mlir : unchanged));
}
