// @ts-check
// The book's editor. The build bundles this with CodeMirror from npm, and a page loads it when it needs an editor.
import * as commands from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import * as language from "@codemirror/language";
import * as state from "@codemirror/state";
import * as view from "@codemirror/view";
import * as highlight from "@lezer/highlight";
import { fieldMaker } from "../../widgets/mlirlab_widgets/labextensions/mlirlab/editor/field.js";
import patterns from "../../widgets/mlirlab_widgets/labextensions/mlirlab/editor/tokens.json";

export const makeField = fieldMaker({ state, view, language, commands, highlight }, patterns, pythonLanguage);
