// A timeline lane of markers, which can be added by double-click, dragged and deleted. Times are seconds.

import { createElement, setChildrenKeepingFocus, trackDrag } from "./dom.js";
import { clamp, formatTime } from "./format.js";

export class MarkerLane {
  #times = [];

  // `onChange` receives all times, sorted and rounded to milliseconds.
  constructor(timeline, { className, label, onChange }) {
    Object.assign(this, { timeline, label, onChange });
    const ondblclick = (event) => event.target === this.element && this.addMarker(timeline.getPointerTime(event));
    this.element = createElement(`.marker-lane.${className}`, { role: "group", "aria-label": `${label}s`, ondblclick });
    timeline.overlay.append(this.element);
  }

  addMarker(time) {
    this.#emitChange([...this.#times, time]);
  }

  setTimes(times) {
    this.#times = times;
    const visibleEntries = [...times.entries()].filter(([, time]) => time >= 0 && time <= this.timeline.duration);
    const markers = visibleEntries.map(([index, time], visibleIndex) => this.timeline.positionElement(createElement("button.marker", {
      type: "button", "data-key": index, "aria-label": `${this.label} at ${formatTime(time)}`,
      // The lane is one tab stop. ArrowUp and ArrowDown move the focus between markers.
      tabIndex: visibleIndex ? -1 : 0,
      onpointerdown: (event) => this.#handlePointerDown(event, index),
      onkeydown: (event) => this.#handleKeyDown(event, index),
      oncontextmenu: (event) => { event.preventDefault(); this.#emitChange(times.toSpliced(index, 1)); },
    }), time));
    setChildrenKeepingFocus(this.element, markers);
  }

  #emitChange(times) {
    this.onChange([...new Set(times.map((time) => Math.round(time * 1000) / 1000))].sort((a, b) => a - b));
  }

  #handlePointerDown(event, index) {
    const { timeline } = this;
    if (event.button) return;
    event.preventDefault();
    event.target.focus();
    timeline.player.seek(this.#times[index]);
    trackDrag(event, (moveEvent) => {
      timeline.positionElement(event.target, timeline.getPointerTime(moveEvent));
      timeline.player.seek(timeline.getPointerTime(moveEvent));
    }, (dropEvent) => this.#emitChange(this.#times.with(index, timeline.getPointerTime(dropEvent))));
  }

  #handleKeyDown(event, index) {
    const { player, duration } = this.timeline;
    const frameOffset = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const neighbor = { ArrowUp: event.target.previousSibling, ArrowDown: event.target.nextSibling }[event.key];
    if (frameOffset) {
      const time = this.#times[index] + frameOffset / player.asset.media_info.frame_rate;
      this.#emitChange(this.#times.with(index, clamp(time, 0, duration)));
    } else if (["Delete", "Backspace"].includes(event.key)) {
      this.#emitChange(this.#times.toSpliced(index, 1));
    } else if (neighbor) {
      neighbor.focus({ preventScroll: true });
      player.seek(this.#times[neighbor.dataset.key]);
    } else return;
    event.preventDefault();
  }
}
