// Pointing at something lights all that has its first key. None of this involves the kernel.
import { reveal } from "./dom.js";

const TARGETS = "[data-keys], [data-set]";
const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

export function withKey(root, key) {
  return [...root.querySelectorAll(`[data-keys~="${CSS.escape(key)}"]`)];
}

export class Pointing {
  constructor(root, change) {
    this.root = root;
    this.change = change;
    this.pinned = null;
    this.cursor = null;
    root.addEventListener("pointerover", (event) => this.light(event.target.closest(TARGETS) ?? this.pinned));
    root.addEventListener("pointerleave", () => this.light(this.pinned));
    root.addEventListener("click", (event) => this.choose(event.target.closest(TARGETS)));
    root.addEventListener("keydown", (event) => this.press(event));
  }

  light(target) {
    for (const element of this.root.querySelectorAll(".lit")) element.classList.remove("lit");
    if (!target?.isConnected) return;
    target.classList.add("lit");
    const key = target.dataset.keys?.split(" ")[0];
    if (!key) return;
    const linked = withKey(this.root, key).filter((element) => element.matches(".link"));
    const keys = new Set([key, ...linked.flatMap((link) => link.dataset.keys.split(" "))]);
    const seen = new Set([target.closest(".scrolls")]);
    for (const element of [...keys].flatMap((other) => withKey(this.root, other))) {
      element.classList.add("lit");
      const panel = element.closest(".scrolls");
      if (!seen.has(panel)) reveal(element);
      seen.add(panel);
    }
  }

  choose(target) {
    if (target?.dataset.set) {
      this.pinned = null;
      this.change(() => this.clickOf(target));
    } else {
      this.pinned = target === this.pinned ? null : target;
      this.light(this.pinned);
    }
  }

  // Earlier moves may have redrawn a button by now. If it has keys, its successor says what it does.
  clickOf(target) {
    const keys = target.matches("button") && target.dataset.keys;
    const latest = keys ? this.root.querySelector(`button[data-keys="${CSS.escape(keys)}"]`) : target;
    return latest && JSON.parse(latest.dataset.set);
  }

  // A panel is one stop for the Tab key. Inside it the arrow keys point, and Enter clicks.
  press(event) {
    const panel = event.target;
    const targets = panel.matches(".scrolls") ? [...panel.querySelectorAll(TARGETS)] : [];
    if (!targets.length) return;
    if (event.key in STEPS) {
      const position = targets.indexOf(this.cursor);
      this.cursor = targets.at(position < 0 ? 0 : (position + STEPS[event.key]) % targets.length);
      this.light(this.cursor);
      reveal(this.cursor);
    } else if (event.key === "Enter" && targets.includes(this.cursor)) {
      this.choose(this.cursor);
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  }

  // Call this before a new frame is drawn, and what it returns afterwards, to keep the keyboard's place.
  keepPlace() {
    const stops = () => [...this.root.querySelectorAll(".scrolls, button[data-set]")];
    const focused = this.root.getRootNode().activeElement;
    const stop = stops().indexOf(focused);
    const position = stop < 0 ? -1 : [...focused.querySelectorAll(TARGETS)].indexOf(this.cursor);
    return () => {
      if (stop >= 0 && !focused.isConnected) {
        stops()[stop]?.focus({ preventScroll: true });
        this.cursor = stops()[stop]?.querySelectorAll(TARGETS)[position] ?? null;
      }
      this.light(this.pinned);
    };
  }
}
