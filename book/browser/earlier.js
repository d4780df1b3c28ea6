// Texts that a reader typed into widgets which this edition of the book no longer has.
import { HistoryList } from "./history.js";
import { joined, textsOf } from "./keeping.js";
import { load, store } from "./storage.js";

export const textsAt = (places) => joined(...places.map(({ page, cell }) => textsOf(load(cell, page))));

// `find` gives the page and the cell of each such widget. Returns a function that brings the list up to date.
export function offerEarlierTexts(after, title, find) {
  const list = new HistoryList(title, ({ text }) => {
    for (const { page, cell } of find()) {
      const texts = textsOf(load(cell, page));
      const history = texts.filter((entry) => entry.text !== text);
      if (history.length < texts.length) store(cell, history.length ? { state: {}, edits: {}, history } : null, {}, page);
    }
    refresh();
  });
  const refresh = () => list.show(textsAt(find()));
  after.after(list.element);
  refresh();
  return refresh;
}
