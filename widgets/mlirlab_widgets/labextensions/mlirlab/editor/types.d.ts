/** The parts of CodeMirror that JupyterLab shares with its extensions. The book bundles the same ones. */
export interface CodeMirror {
  state: typeof import("@codemirror/state");
  view: typeof import("@codemirror/view");
  language: typeof import("@codemirror/language");
  commands: typeof import("@codemirror/commands");
  highlight: typeof import("@lezer/highlight");
}

/** A pattern for each kind of token, from tokens.json. The first that fits is taken. */
export type Patterns = Record<string, string>;

/** What an editor shows about the messages under it. Lines have the numbers that the reader sees. */
export interface Marks {
  lines: number[];
  tone: "wrong" | "cited";
  /** Columns count from 1, and in characters, as Python does. */
  errors: { line: number; column: number; length: number; message: string }[];
}

export interface FieldOptions {
  text: string;
  label: string;
  firstLine: number;
  /** An answer to an exercise may be Python. Any other text is MLIR. */
  isAnswer: boolean;
  opNames: string[];
  root: ShadowRoot;
  /** Hears each key first, unless the list of completions takes it. */
  onKey(event: KeyboardEvent): void;
}

export interface Field {
  element: HTMLElement;
  /** Like a text area, this has `value` and `setSelectionRange`, and sends `input` after each edit. */
  input: HTMLElement;
  focus(): void;
  mark(marks: Marks): void;
}
