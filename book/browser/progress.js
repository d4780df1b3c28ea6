// The reader's progress, on the map of the lessons.
import { offerEarlierTexts } from "./earlier.js";
import { answerIn, hasOnlyCopy, places, stored } from "./storage.js";

// An answer from a loaded notebook has no origin until its widget has shown it. A draft has no `check`.
const isUnchecked = ({ record, solved }) => !solved && answerIn(record) && (record.origin === undefined || !record.state.check);

export function showProgress() {
  const lines = [...document.querySelectorAll(".solved[data-cells]")];
  for (const place of lines) {
    const { lesson } = place.dataset;
    const cells = place.dataset.cells.split(" ").filter(Boolean);
    const entries = cells.map((cell) => stored(`lessons/${lesson}`, cell)).filter(Boolean);
    const solved = entries.filter((entry) => entry.solved).length;
    const unchecked = entries.filter(isUnchecked).length;
    const sentences = [
      solved && `${solved === cells.length ? "✓ " : ""}You have solved ${solved} of ${cells.length}.`,
      unchecked && `${unchecked === 1 ? "1 answer has" : `${unchecked} answers have`} not been checked yet.`,
      hasOnlyCopy(`lessons/${lesson}`) && "You have work here that you have not downloaded.",
    ];
    place.textContent = sentences.filter(Boolean).join(" ");
    if (!solved) continue;
    for (const box of document.querySelectorAll(`.lesson-map a[href="lessons/${lesson}.html"]`)) {
      [...box.querySelectorAll("text")].at(-1).textContent = `✓ ${solved} of ${cells.length}`; // in place of the time
    }
  }
  const isGone = ({ page }) => page.startsWith("lessons/") && !lines.some((line) => page === `lessons/${line.dataset.lesson}`);
  const title = "Your texts from lessons that the book no longer has";
  offerEarlierTexts(document.querySelector("article h1"), title, () => places().filter(isGone));
}
