// A video element with frame-accurate transport controls. Times are seconds.

import { fetchBytes, pollUntilDone } from "./api.js";
import { bindShortcuts, createElement, createIconButton, createProgressBar, setChildren, showError } from "./dom.js";
import { clamp, formatTime } from "./format.js";

// Seeking exactly to a frame's start can show the previous frame, because of rounding.
const SEEK_OFFSET_S = 0.002;
const FRAME_TOLERANCE_S = 0.0015;

// Waits for the server to transcode a proxy if the browser cannot play the asset itself.
export async function getPlaybackUrl(asset, options) {
  await pollUntilDone(`assets/${asset.id}/playback`, undefined, options);
  return `api/assets/${asset.id}/playback`;
}

// Dispatches "timeupdate" when `time` is set.
export class Player extends EventTarget {
  video = createElement("video", { playsInline: true, preload: "auto", onclick: () => this.#togglePlayback() });
  overlay = createElement(".overlay");
  #timecode = createElement("output.timecode", { "aria-live": "off" });
  #playButton = createIconButton("▶", "Play or pause", () => this.#togglePlayback());
  #frameTimes = new Float64Array();
  #time = 0;
  #animationFrameId;

  constructor(asset, signal) {
    super();
    this.asset = asset;
    const { width, height, duration, frame_rate: frameRate } = asset.media_info;
    const status = createElement(".status-overlay");
    const viewport = createElement(".viewport", {}, this.video, this.overlay, status);
    viewport.style.setProperty("--aspect-ratio", width / height);
    this.element = createElement(".monitor", {}, viewport);
    this.transport = createElement(".transport", {}, createIconButton("‹", "Back a frame", () => this.#stepFrames(-1)),
      this.#playButton, createIconButton("›", "On a frame", () => this.#stepFrames(1)), this.#timecode);
    this.video.poster = `api/assets/${asset.id}/poster?max_side_px=640`;
    fetchBytes(`assets/${asset.id}/frame-times`, signal).then((buffer) => { this.#frameTimes = new Float64Array(buffer); }, showError);
    getPlaybackUrl(asset, { signal, onProgress: (progress) => setChildren(status, createProgressBar(progress)) })
      .then((url) => { this.video.src = url; this.seek(this.#time); status.remove(); }, showError);
    this.video.onplay = this.video.onpause = () => this.#trackPlayback();
    signal.addEventListener("abort", () => { this.video.removeAttribute("src"); this.video.load(); });
    const getStepSize = (event) => (event.shiftKey ? Math.round(frameRate) : 1);
    bindShortcuts(signal, {
      " ": () => this.#togglePlayback(),
      arrowleft: (event) => this.#stepFrames(-getStepSize(event)),
      arrowright: (event) => this.#stepFrames(getStepSize(event)),
      home: () => this.seek(0),
      end: () => this.seek(duration),
    });
    this.#setTime(0);
  }

  get time() {
    return this.#time;
  }

  seek(time) {
    this.#setTime(this.snapToFrame(time));
    this.video.currentTime = this.#time + SEEK_OFFSET_S;
  }

  // Returns the start of the frame displayed at `time`, rounded down to milliseconds.
  snapToFrame(time) {
    const start = this.#frameTimes[this.#findFrameIndex(time)] ?? clamp(time, 0, this.asset.media_info.duration);
    return Math.floor(start * 1000 + 1e-6) / 1000;
  }

  #togglePlayback() {
    if (this.video.paused) this.video.play().catch(() => {});
    else this.video.pause();
  }

  #stepFrames(frameCount) {
    this.video.pause();
    const index = clamp(this.#findFrameIndex(this.#time) + frameCount, 0, this.#frameTimes.length - 1);
    this.seek(this.#frameTimes[index] ?? 0);
  }

  #findFrameIndex(time) {
    let [low, high] = [0, this.#frameTimes.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.#frameTimes[middle] <= time + FRAME_TOLERANCE_S) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  #trackPlayback() {
    this.#playButton.textContent = this.video.paused ? "▶" : "❚❚";
    this.#setTime(this.snapToFrame(this.video.currentTime));
    cancelAnimationFrame(this.#animationFrameId);
    if (!this.video.paused) this.#animationFrameId = requestAnimationFrame(() => this.#trackPlayback());
  }

  #setTime(time) {
    this.#time = time;
    setChildren(this.#timecode, createElement("b", {}, formatTime(time)), ` / ${formatTime(this.asset.media_info.duration)}`);
    this.dispatchEvent(new Event("timeupdate"));
  }
}
