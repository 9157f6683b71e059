// DOM construction and input handling. Strings become text nodes and are never parsed as HTML.

const DRAG_THRESHOLD_PX = 3;

// `selector` is "tag.class.class", and the tag defaults to div. A hyphenated property sets an attribute.
export function createElement(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (key.includes("-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  return setChildren(element, children);
}

// Nested arrays are flattened, and falsy children are skipped.
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

// Restores keyboard focus to the new descendant that has the focused element's `data-key`.
export function setChildrenKeepingFocus(element, ...children) {
  const focusedKey = element.contains(document.activeElement) && document.activeElement.dataset.key;
  setChildren(element, children);
  if (focusedKey) element.querySelector(`[data-key="${focusedKey}"]`)?.focus({ preventScroll: true });
}

export const createButton = (label, onclick, properties = {}) =>
  createElement("button", { type: "button", onclick, ...properties }, label);

export const createIconButton = (symbol, label, onclick, key) =>
  createButton(symbol, onclick, { className: "icon-button", title: label, "aria-label": label, "data-key": key });

export const createSection = (title, ...children) => createElement("section", {}, createElement("h2", {}, title), children);

export const createWarning = (message) => createElement("p.warning", {}, message);

export function createProgressBar(progress) {
  const range = progress?.total ? { max: progress.total, value: progress.done } : {};
  const stage = progress?.stage ?? "Waiting";
  return createElement(".progress-indicator", {},
    createElement("progress", { ...range, "aria-label": stage }), createElement("span", {}, stage));
}

// `hints` maps space-separated key names to a description.
export const createShortcutHints = (hints) =>
  createElement("p.shortcut-hints", {}, Object.entries(hints).map(([keys, description]) =>
    createElement("span", {}, keys.split(" ").map((key) => createElement("kbd", {}, key)), description)));

export function showError(error) {
  if (error.name === "AbortError") return;
  const alert = createElement("p", {}, createElement("span", {}, error.message), createIconButton("×", "Dismiss", () => alert.remove()));
  setChildren(document.getElementById("alerts"), alert);
}

// Tracks the pointer of `downEvent` until release. Neither callback is called for a click.
export function trackDrag(downEvent, onMove, onDrop) {
  const controller = new AbortController();
  const options = { signal: controller.signal };
  let hasMoved = false;
  addEventListener("pointermove", (event) => {
    hasMoved ||= Math.abs(event.clientX - downEvent.clientX) > DRAG_THRESHOLD_PX;
    if (hasMoved) onMove(event);
  }, options);
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, (event) => {
      controller.abort();
      if (hasMoved) onDrop?.(event);
    }, options);
  }
}

// `handlers` maps lowercase key names, with "mod+" for Ctrl or Cmd, to functions. They are bound
// until `signal` aborts, and ignore keys that a focused control uses.
export function bindShortcuts(signal, handlers) {
  addEventListener("keydown", (event) => {
    const activatesControl = event.target.closest("button, a, summary") && [" ", "Enter"].includes(event.key);
    if (event.defaultPrevented || event.altKey || activatesControl || event.target.closest("input, select")) return;
    const handler = handlers[(event.ctrlKey || event.metaKey ? "mod+" : "") + event.key.toLowerCase()];
    if (!handler) return;
    event.preventDefault();
    handler(event);
  }, { signal });
}
