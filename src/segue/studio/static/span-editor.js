// Editing spans on a timeline, by dragging or with the I and O keys. A span is [start, end] in seconds.

import { bindShortcuts, createButton, createElement, setChildren, trackDrag } from "./dom.js";

// Returns the non-empty spans, sorted, with those that overlap or touch merged, as the jobs merge them.
export function mergeSpans(spans) {
  const merged = [];
  for (const [start, end] of spans.filter(([start, end]) => end > start).toSorted((a, b) => a[0] - b[0])) {
    if (merged.length && start <= merged.at(-1)[1]) merged.at(-1)[1] = Math.max(merged.at(-1)[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

export class SpanEditor {
  #spans = [];
  #spanLayer = createElement("div");
  #pendingSpan = createElement(".span.pending", { hidden: true });
  #inPoint = null;

  // With `isSingleSpan`, a new span replaces the existing one. `onChange` receives all spans.
  constructor(player, signal, { className, isSingleSpan = false, onChange }) {
    Object.assign(this, { player, className, isSingleSpan, onChange });
    this.tools = [createButton("Mark in", () => this.#markIn()), createButton("Mark out", () => this.#markOut())];
    const deleteSpan = () => this.onChange(this.#spans.filter(([start, end]) => player.time < start || player.time > end));
    bindShortcuts(signal, {
      i: () => this.#markIn(), o: () => this.#markOut(), delete: deleteSpan, backspace: deleteSpan, escape: () => this.#clearPendingSpan(),
    });
    player.addEventListener("timeupdate", () => this.#inPoint === null || this.#showPendingSpan(this.#inPoint, player.time));
  }

  attachTimeline(timeline) {
    this.timeline = timeline;
    timeline.overlay.append(this.#spanLayer, this.#pendingSpan);
    timeline.onPointerDown = (event) => this.#dragSpan(event, this.player.time, this.#spans);
  }

  setSpans(spans) {
    this.#spans = spans;
    setChildren(this.#spanLayer, spans.map((span) => {
      const element = createElement(`.span.${this.className}`);
      const createHandle = (anchorTime) => createElement(".resize-handle", {
        onpointerdown: (event) => {
          event.preventDefault();
          this.#dragSpan(event, anchorTime, spans.filter((other) => other !== span), element);
        },
      });
      return this.timeline.positionElement(setChildren(element, createHandle(span[1]), createHandle(span[0])), ...span);
    }));
  }

  #dragSpan(event, anchorTime, otherSpans, replacedElement) {
    trackDrag(event, (moveEvent) => {
      replacedElement?.remove();
      this.player.seek(this.timeline.getPointerTime(moveEvent));
      this.#showPendingSpan(anchorTime, this.player.time);
    }, () => this.#addSpan(anchorTime, this.player.time, otherSpans));
  }

  #markIn() {
    if (this.isSingleSpan) return this.#addSpan(this.player.time, this.#spans[0]?.[1] ?? this.player.snapToFrame(Infinity), []);
    this.#inPoint = this.player.time;
    this.#showPendingSpan(this.#inPoint, this.#inPoint);
  }

  // Without an in point, this moves the end of the last span that starts before the playhead.
  #markOut() {
    const { time } = this.player;
    const previousSpan = this.#spans.findLast(([start]) => start < time);
    const isNewSpan = this.#inPoint !== null || !previousSpan;
    if (!isNewSpan && !this.isSingleSpan && time >= previousSpan[1]) return;
    this.#addSpan(this.#inPoint ?? previousSpan?.[0] ?? 0, time, this.#spans.filter((span) => isNewSpan || span !== previousSpan));
  }

  #showPendingSpan(anchorTime, time) {
    this.#pendingSpan.hidden = false;
    this.timeline.positionElement(this.#pendingSpan, Math.min(anchorTime, time), Math.max(anchorTime, time));
  }

  #clearPendingSpan() {
    [this.#inPoint, this.#pendingSpan.hidden] = [null, true];
  }

  #addSpan(anchorTime, time, otherSpans) {
    this.#clearPendingSpan();
    this.onChange(mergeSpans([...(this.isSingleSpan ? [] : otherSpans), [Math.min(anchorTime, time), Math.max(anchorTime, time)]]));
  }
}
