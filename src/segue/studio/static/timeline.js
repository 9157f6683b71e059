// A ruler, thumbnails and a waveform that zoom and scroll, with an overlay for spans and markers.
// Times are seconds.

import { fetchBytes } from "./api.js";
import { bindShortcuts, createElement, createIconButton, showError, trackDrag } from "./dom.js";
import { clamp, formatTime } from "./format.js";

const [RULER_HEIGHT_PX, THUMBNAIL_HEIGHT_PX, WAVEFORM_HEIGHT_PX] = [22, 58, 56];
const BASE_HEIGHT_PX = RULER_HEIGHT_PX + THUMBNAIL_HEIGHT_PX + WAVEFORM_HEIGHT_PX;
// These two must equal the constants in timeline_graphics.py.
const PEAKS_PER_SECOND = 200;
const THUMBNAILS_PER_STRIP = 8;
const TICK_INTERVALS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];
const MIN_TICK_SPACING_PX = 70;
const MIN_VIEW_DURATION_S = 0.5;

export const getThemeColor = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

export class Timeline {
  overlay = createElement("div");
  // Optional: `onDraw(context, timeToX, topPx, widthPx)` draws below the waveform.
  onDraw = null;
  // Optional: `onPointerDown(event)` replaces scrubbing below the ruler.
  onPointerDown = null;
  #canvas = createElement("canvas", { "aria-hidden": true });
  #playhead = createElement(".playhead");
  #lanes = createElement(".lanes", { onpointerdown: (event) => this.#handlePointerDown(event) }, this.#canvas, this.overlay, this.#playhead);
  #scrollbar = createElement("input.scrollbar", {
    type: "range", step: "any", "aria-label": "Scroll the timeline", oninput: () => this.#setView(+this.#scrollbar.value),
  });
  #stripsByUrl = new Map();
  #peaks = new Uint8Array();
  #audioAssetId;
  #audioOffset = 0;
  #viewStart = 0;
  #viewDuration;

  constructor(player, signal, { tools = [], extraHeightPx = 0 } = {}) {
    Object.assign(this, { player, signal, duration: player.asset.media_info.duration });
    this.#lanes.style.height = `${BASE_HEIGHT_PX + extraHeightPx}px`;
    this.#lanes.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    const [zoomIn, zoomOut] = [() => this.#zoomView(0.5, player.time), () => this.#zoomView(2, player.time)];
    const toolbar = createElement(".toolbar", {}, player.transport, createElement(".tools", {}, tools),
      createElement(".zoom-controls", {}, createIconButton("−", "Zoom out", zoomOut), createIconButton("+", "Zoom in", zoomIn)));
    this.element = createElement(".timeline", {}, toolbar, this.#lanes, this.#scrollbar);
    bindShortcuts(signal, { "+": zoomIn, "=": zoomIn, "-": zoomOut });
    const resizeObserver = new ResizeObserver(() => this.drawCanvas());
    resizeObserver.observe(this.#lanes);
    signal.addEventListener("abort", () => resizeObserver.disconnect());
    player.addEventListener("timeupdate", () => this.#updatePlayhead());
    this.setWaveformSource(player.asset, 0);
    this.#setView(0, this.duration);
  }

  // `audioOffset` is the time in `asset` that is drawn at the start of the timeline.
  setWaveformSource(asset, audioOffset) {
    this.#audioOffset = audioOffset;
    if (this.#audioAssetId === asset.id) return;
    [this.#audioAssetId, this.#peaks] = [asset.id, new Uint8Array()];
    if (!asset.media_info.has_audio) return;
    fetchBytes(`assets/${asset.id}/waveform`, this.signal).then((buffer) => {
      if (this.#audioAssetId === asset.id) this.#peaks = new Uint8Array(buffer);
      this.drawCanvas();
    }, showError);
  }

  getPointerTime(event) {
    const { left, width } = this.#lanes.getBoundingClientRect();
    return clamp(this.#viewStart + ((event.clientX - left) / width) * this.#viewDuration, 0, this.duration);
  }

  // CSS derives the position from these times and the view, so zooming needs no update.
  positionElement(element, start, end = start) {
    element.style.setProperty("--start-time", start);
    element.style.setProperty("--end-time", end);
    return element;
  }

  drawCanvas() {
    const { clientWidth: width, clientHeight: height } = this.#lanes;
    if (!width) return;
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const context = this.#canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    const timeToX = (time) => ((time - this.#viewStart) / this.#viewDuration) * width;
    this.#drawRuler(context, timeToX, width);
    this.#drawThumbnails(context, timeToX, width);
    this.#drawWaveform(context, width);
    this.onDraw?.(context, timeToX, BASE_HEIGHT_PX, width);
  }

  get #viewEnd() {
    return this.#viewStart + this.#viewDuration;
  }

  #zoomView(factor, anchorTime) {
    const viewDuration = clamp(this.#viewDuration * factor, Math.min(MIN_VIEW_DURATION_S, this.duration), this.duration);
    this.#setView(anchorTime - ((anchorTime - this.#viewStart) * viewDuration) / this.#viewDuration, viewDuration);
  }

  #setView(viewStart, viewDuration = this.#viewDuration) {
    const maxStart = this.duration - viewDuration;
    [this.#viewStart, this.#viewDuration] = [clamp(viewStart, 0, maxStart), viewDuration];
    Object.assign(this.#scrollbar, { max: maxStart, value: this.#viewStart, disabled: maxStart <= 0 });
    this.#lanes.style.setProperty("--view-start", this.#viewStart);
    this.#lanes.style.setProperty("--view-duration", viewDuration);
    this.drawCanvas();
  }

  #drawRuler(context, timeToX, width) {
    const isWideEnough = (seconds) => (seconds / this.#viewDuration) * width > MIN_TICK_SPACING_PX;
    const interval = TICK_INTERVALS_S.find(isWideEnough) ?? this.#viewDuration;
    context.fillStyle = getThemeColor("muted");
    for (let index = Math.floor(this.#viewStart / interval); index * interval < this.#viewEnd; index++) {
      const time = index * interval;
      context.fillRect(timeToX(time), 6, 1, RULER_HEIGHT_PX - 6);
      context.fillText(formatTime(time, interval < 1 ? 1 : 0), timeToX(time) + 5, 15);
    }
  }

  #drawThumbnails(context, timeToX, width) {
    const { media_info: mediaInfo } = this.player.asset;
    const uncroppedWidth = (THUMBNAIL_HEIGHT_PX * mediaInfo.width) / mediaInfo.height;
    // Intervals are powers of two, so that zoom levels share cached strips.
    const interval = 2 ** Math.floor(Math.log2((uncroppedWidth * this.#viewDuration) / width));
    const tileWidth = timeToX(interval) - timeToX(0);
    for (let index = Math.floor(this.#viewStart / interval); index * interval < this.#viewEnd; index++) {
      const column = index % THUMBNAILS_PER_STRIP;
      const strip = this.#loadStrip((index - column) * interval, interval);
      if (!strip.naturalWidth) continue;
      const sourceWidth = strip.naturalWidth / THUMBNAILS_PER_STRIP;
      const cropWidth = (sourceWidth * tileWidth) / uncroppedWidth;
      const cropLeft = column * sourceWidth + (sourceWidth - cropWidth) / 2;
      context.drawImage(strip, cropLeft, 0, cropWidth, strip.naturalHeight,
        timeToX(index * interval), RULER_HEIGHT_PX, tileWidth - 1, THUMBNAIL_HEIGHT_PX);
    }
  }

  #loadStrip(start, interval) {
    const url = `api/assets/${this.player.asset.id}/thumbnails?start_s=${start}&interval_s=${interval}`;
    if (!this.#stripsByUrl.has(url)) this.#stripsByUrl.set(url, createElement("img", { src: url, onload: () => this.drawCanvas() }));
    return this.#stripsByUrl.get(url);
  }

  #drawWaveform(context, width) {
    const getPeakIndex = (x) => Math.floor((this.#audioOffset + this.#viewStart + (x / width) * this.#viewDuration) * PEAKS_PER_SECOND);
    context.fillStyle = getThemeColor("waveform");
    for (let x = 0; x < width; x++) {
      const peak = this.#peaks.subarray(getPeakIndex(x), getPeakIndex(x + 1) + 1).reduce((a, b) => Math.max(a, b), 0);
      const halfHeight = Math.max(0.5, (peak / 255) ** 0.8 * (WAVEFORM_HEIGHT_PX / 2 - 4));
      context.fillRect(x, BASE_HEIGHT_PX - WAVEFORM_HEIGHT_PX / 2 - halfHeight, 1, 2 * halfHeight);
    }
  }

  #updatePlayhead() {
    const { time } = this.player;
    this.positionElement(this.#playhead, time);
    if (time < this.#viewStart || time > this.#viewEnd) this.#setView(time - this.#viewDuration / 10);
  }

  #handlePointerDown(event) {
    if (event.button || event.defaultPrevented) return;
    const seekToPointer = (pointerEvent) => this.player.seek(this.getPointerTime(pointerEvent));
    const isOnRuler = event.clientY - this.#lanes.getBoundingClientRect().top < RULER_HEIGHT_PX;
    seekToPointer(event);
    if (isOnRuler || !this.onPointerDown) trackDrag(event, seekToPointer);
    else this.onPointerDown(event);
  }

  #handleWheel(event) {
    const scrollPx = event.deltaX || (event.shiftKey && event.deltaY);
    if (!event.ctrlKey && !event.metaKey && !scrollPx) return;
    event.preventDefault();
    if (scrollPx) this.#setView(this.#viewStart + (scrollPx / this.#lanes.clientWidth) * this.#viewDuration);
    else this.#zoomView(Math.exp(clamp(event.deltaY, -40, 40) / 120), this.getPointerTime(event));
  }
}
