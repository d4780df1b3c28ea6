// @ts-check
// For teaching with a figure: the full screen with its keys, and links to one version and step.
// A link's fragment is `figure=CELL&version=N&step=N`. The versions are counted from 1.
import { make } from "./dom.js";

/**
 * @typedef {object} Player
 * @property {() => number} number The step that is on show.
 * @property {(by: number) => void} move
 * @property {(number: number) => void} goTo
 */

/** @type {WeakMap<Element, Player>} The scene that each widget has just now. */
const players = new WeakMap();
/** @type {WeakMap<Element, string>} The last link that each widget has followed to its end. */
const followed = new WeakMap();

/** @param {Element} figure */
const widgetOf = (figure) => /** @type {ShadowRoot} */ (figure.getRootNode()).host;

/** @param {Element} widget The id of its cell, if it is in the book. */
const cellOf = (widget) => widget.closest("[data-cell]")?.getAttribute("data-cell");

/** @param {Element} widget */
function versionsOf(widget) {
  const buttons = [...(widget.shadowRoot?.querySelectorAll("[data-name=version] button") ?? [])];
  return { buttons: /** @type {HTMLElement[]} */ (buttons), chosen: buttons.findIndex((each) => each.ariaPressed === "true") };
}

/** @param {KeyboardEvent} event A presenter's remote control sends Page Up and Page Down. */
function pressInFullScreen(event) {
  const widget = document.fullscreenElement;
  const player = widget && players.get(widget);
  const target = /** @type {Element} */ (event.composedPath()[0]);
  if (!widget || !player || target.matches("textarea, select, [contenteditable]")) return;
  const by = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 }[event.key];
  const flip = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by && !flip) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  const { buttons, chosen } = versionsOf(widget);
  if (by) player.move(by);
  else if (flip) buttons.at((chosen + flip) % buttons.length)?.click();
}

/**
 * @param {HTMLElement} figure
 * @param {Player} player
 */
export function lectureButtons(figure, player) {
  const widget = widgetOf(figure);
  if (!widget) return [];
  players.set(widget, player);
  addEventListener("keydown", pressInFullScreen, { capture: true });
  const toggle = () => (document.fullscreenElement ? document.exitFullscreen() : widget.requestFullscreen());
  const buttons = [make("span", { className: "keys" }, "← → step   ↑ ↓ switch   Esc leaves")];
  if (document.fullscreenEnabled) buttons.push(make("button", { onclick: toggle }, "Full screen"));
  const cell = cellOf(widget);
  const link = make("button", {}, "Link to this step");
  link.onclick = async () => {
    const version = String(versionsOf(widget).chosen + 1 || 1);
    const fragment = `#${new URLSearchParams({ figure: cell ?? "", version, step: String(player.number()) })}`;
    followed.set(widget, fragment);
    history.replaceState(null, "", fragment);
    const isCopied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
    link.textContent = isCopied ? "The link is copied" : "The link is in the address bar";
  };
  return cell ? [...buttons, link] : buttons;
}

/**
 * If the link names another version, its scene comes here again once the switch has been flipped.
 * @param {HTMLElement} figure
 * @param {Player} player
 */
export function followFigureLink(figure, player) {
  const widget = widgetOf(figure);
  const follow = () => {
    const wanted = new URLSearchParams(location.hash.slice(1));
    const isMine = figure.isConnected && wanted.has("figure") && wanted.get("figure") === cellOf(widget);
    if (!isMine || followed.get(widget) === location.hash) return;
    /** @type {HTMLElement | null | undefined} */ (widget.shadowRoot?.querySelector(".cover:not([aria-expanded=true])"))?.click();
    const { buttons, chosen } = versionsOf(widget);
    const version = buttons[Number(wanted.get("version")) - 1];
    if (version && version !== buttons[chosen]) return version.click();
    followed.set(widget, location.hash);
    if (wanted.has("step")) player.goTo(Number(wanted.get("step")));
    widget.scrollIntoView({ block: "center" });
  };
  if (!widget) return;
  addEventListener("hashchange", follow);
  requestAnimationFrame(follow); // by then, the widget is in the page
}
