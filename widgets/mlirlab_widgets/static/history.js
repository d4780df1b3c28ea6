// The list of a learner's earlier texts. A widget has one, and so has a page of the book whose widgets have changed.
import { make } from "./dom.js";
import { downloadFile } from "./download.js";

// Says whether it worked.
export const copyText = async (text) => navigator.clipboard?.writeText(text).then(() => true, () => false);

export function downloadText(text, name) {
  downloadFile(new Blob([text], { type: "application/octet-stream" }), name);
}

export class HistoryList {
  // `bringerOf(entry)` gives the function that puts the text back into its editor, if there is such an editor.
  constructor(title, remove, bringerOf = () => null) {
    Object.assign(this, { title, remove, bringerOf, summary: make("summary") });
    this.element = make("details", { className: "history", hidden: true });
  }

  show(entries) {
    if (entries.length === this.entries?.length && entries.every((each, at) => each === this.entries[at])) return;
    this.entries = entries;
    this.summary.textContent = `${this.title} (${entries.length})`;
    this.element.hidden = !entries.length;
    this.element.replaceChildren(this.summary, ...entries.map((entry) => this.row(entry)).reverse());
  }

  row(entry) {
    const text = make("pre", { tabIndex: 0 }, entry.text);
    const copy = make("button", {}, "Copy this text");
    copy.onclick = async () => {
      getSelection().selectAllChildren(text);
      copy.textContent = (await copyText(entry.text)) ? "Copied" : "Copy it with your keyboard";
    };
    const bringBack = this.bringerOf(entry);
    const parts = [
      bringBack && make("button", { onclick: bringBack }, "Bring it back"),
      copy,
      make("button", { onclick: () => confirm("Delete this text for good?") && this.remove(entry) }, "Delete"),
      entry.time && new Date(entry.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    ];
    return make("div", { className: "earlier" }, text, ...parts.filter(Boolean));
  }
}
