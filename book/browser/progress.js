// The reader's progress, on the map of the lessons.
import { stored } from "./storage.js";

export function showProgress() {
  for (const place of document.querySelectorAll(".solved[data-cells]")) {
    const { lesson } = place.dataset;
    const cells = place.dataset.cells.split(" ").filter(Boolean);
    const solved = cells.filter((cell) => stored(`lessons/${lesson}`, cell)?.solved).length;
    if (!solved) continue;
    place.textContent = `${solved === cells.length ? "✓ " : ""}You have solved ${solved} of ${cells.length}.`;
    for (const box of document.querySelectorAll(`.lesson-map a[href="lessons/${lesson}.html"]`)) {
      [...box.querySelectorAll("text")].at(-1).textContent = `✓ ${solved} of ${cells.length}`; // in place of the time
    }
  }
}
