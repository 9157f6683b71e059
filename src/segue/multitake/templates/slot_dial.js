// A cyclic spinner, rotated by dragging, a tap above or below its center, the wheel or the keyboard.

const ITEM_DEGREES = 36;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const wrapIndex = (index, count) => ((index % count) + count) % count;

class Dial {
  #position = 0;
  #target = 0;
  #animationId = 0;

  // `items` are elements. `onChange` receives the index of the selected item.
  constructor(element, items, initialIndex, onChange) {
    Object.assign(this, { element, items, onChange });
    this.cells = [-2, -1, 0, 1, 2].map(() => element.appendChild(document.createElement("div")));
    this.#render((this.#target = initialIndex));
    this.#addListeners();
  }

  rotateBy(count) {
    this.#animateTo(this.#target + count, 220);
  }

  // The selection changes immediately. `revolutions` affects only the animation.
  selectItem(index, revolutions = 0, durationMs = 300) {
    const count = this.items.length;
    this.#animateTo(this.#target - wrapIndex(this.#target - index, count) - revolutions * count, durationMs);
  }

  #animateTo(target, durationMs) {
    const [startPosition, startMs] = [this.#position, performance.now()];
    const renderFrame = () => {
      const remaining = reducedMotion.matches ? 0 : Math.max(0, 1 - (performance.now() - startMs) / durationMs);
      this.#render(target + (startPosition - target) * remaining ** 3);
      if (remaining) this.#animationId = requestAnimationFrame(renderFrame);
    };
    this.#target = target;
    this.onChange(wrapIndex(target, this.items.length));
    cancelAnimationFrame(this.#animationId);
    renderFrame();
  }

  #render(position) {
    this.#position = position;
    for (let offset = -2; offset <= 2; offset++) {
      const index = Math.round(position) + offset;
      const cell = this.cells[wrapIndex(index, this.cells.length)];
      const itemIndex = wrapIndex(index, this.items.length);
      if (cell.dataset.item !== String(itemIndex)) cell.replaceChildren(this.items[itemIndex].cloneNode(true));
      cell.dataset.item = itemIndex;
      cell.style.setProperty("--angle", `${(position - index) * ITEM_DEGREES}deg`);
    }
  }

  #addListeners() {
    const { element } = this;
    let drag = null;
    let lastWheelMs = 0;
    element.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      element.setPointerCapture(event.pointerId);
      drag = { y: event.clientY, position: this.#position, hasMoved: false };
    });
    element.addEventListener("pointermove", (event) => {
      if (!drag || !(drag.hasMoved ||= Math.abs(event.clientY - drag.y) > 4)) return;
      cancelAnimationFrame(this.#animationId);
      this.#render(drag.position - (event.clientY - drag.y) / this.cells[0].offsetHeight);
    });
    element.addEventListener("pointerup", (event) => {
      const { top, height } = element.getBoundingClientRect();
      if (drag?.hasMoved) this.#animateTo(Math.round(this.#position), 220);
      else if (drag) this.rotateBy(event.clientY - top < height / 3 ? -1 : 1);
      drag = null;
    });
    element.addEventListener("pointercancel", () => {
      drag = null;
      this.rotateBy(0);
    });
    // Only the focused dial captures the wheel, so that the page can still be scrolled.
    element.addEventListener("wheel", (event) => {
      if (document.activeElement !== element || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (event.timeStamp - lastWheelMs < 180) return;
      lastWheelMs = event.timeStamp;
      this.rotateBy(Math.sign(event.deltaY));
    }, { passive: false });
  }
}
