// Previews of an edit's edit points: each one's confidence, and a loop of the hard cut beside the bridge.

import { CLIENT_ID, createSignalFactory, fetchJson, pollUntilDone } from "./api.js";
import { createButton, createElement, createProgressBar, setChildren, showError } from "./dom.js";
import { formatPercent } from "./format.js";

const getGrade = ({ method, confidence }) => (method === "cut" || confidence < 0.4 ? "poor" : confidence < 0.65 ? "fair" : "good");

// Has the server transcode a low-resolution proxy in the background, which speeds up previews.
export function preparePreviewProxy(asset, signal) {
  pollUntilDone(`assets/${asset.id}/preview-proxy`, undefined, { signal }).catch(showError);
}

function createToggle(label, onToggle) {
  return createButton(label, ({ target }) => {
    target.ariaPressed = target.ariaPressed !== "true";
    onToggle(target.ariaPressed === "true");
  }, { "aria-pressed": false });
}

// Dispatches "change" when the selection changes or a preview arrives.
export class EditPointPreview extends EventTarget {
  editPoints = [];
  #previewsByKey = new Map();
  #selectedKey = null;
  #video = createElement("video", { loop: true, muted: true, autoplay: true, playsInline: true });
  #viewport = createElement(".viewport");
  #summary = createElement("p.preview-summary", { role: "status" });
  #labels;
  #hint;
  #createSignal;
  #request;

  // `baselineLabel` names the left half of the loop. `hint` is displayed while there is no edit point.
  constructor({ width, height }, signal, { baselineLabel, hint }) {
    super();
    [this.#hint, this.#createSignal] = [hint, createSignalFactory(signal)];
    this.#labels = createElement(".comparison-labels", {}, createElement("span", {}, baselineLabel), createElement("span", {}, "Segue"));
    this.#viewport.style.setProperty("--aspect-ratio", (2 * width) / height);
    const caption = createElement(".caption", {}, this.#summary,
      createToggle("Slow", (isOn) => { this.#video.playbackRate = this.#video.defaultPlaybackRate = isOn ? 0.25 : 1; }),
      createToggle("Audio", (isOn) => { this.#video.muted = !isOn; }));
    this.element = createElement(".monitor.edit-point-preview", {}, this.#viewport, caption);
    this.#showStatus(hint);
  }

  // Lists the edit points of a job request, and selects the first that has changed.
  async setRequest(request) {
    const signal = this.#createSignal();
    const previousKeys = new Set(this.editPoints.map(({ key }) => key));
    try {
      this.editPoints = request ? await fetchJson("POST", "edit-points", request, signal) : [];
    } catch (error) {
      if (!signal.aborted) this.#showStatus(error.message);
      return;
    }
    this.#request = request;
    const changed = this.editPoints.find(({ key }) => !previousKeys.has(key));
    this.#selectEditPoint(changed ?? this.editPoints.find(({ key }) => key === this.#selectedKey) ?? this.editPoints[0]);
  }

  createBadge(editPoint) {
    if (!editPoint) return null;
    const preview = this.#previewsByKey.get(editPoint.key);
    const text = !preview ? "…" : preview.error ? "!" : preview.method === "cut" ? "cut" : formatPercent(preview.confidence);
    return createButton(text, () => this.#selectEditPoint(editPoint), {
      className: `badge ${preview && !preview.error ? getGrade(preview) : "pending"}`,
      title: "Preview this bridge", "aria-label": `Preview this bridge, confidence ${text}`,
      "aria-pressed": editPoint.key === this.#selectedKey, "data-key": editPoint.key,
    });
  }

  // Requests the preview of `selected` first, and then the others' in order.
  async #selectEditPoint(selected) {
    const signal = this.#createSignal();
    this.#selectedKey = selected?.key;
    this.#renderSelection();
    for (const { key, index } of selected ? [selected, ...this.editPoints] : []) {
      if (this.#previewsByKey.has(key)) continue;
      const preview = await pollUntilDone(`edit-points/${index}?client_id=${CLIENT_ID}`, this.#request, { signal })
        .catch((error) => ({ error: error.message }));
      if (signal.aborted) return;
      this.#previewsByKey.set(key, preview);
      this.#renderSelection();
    }
  }

  #renderSelection() {
    const preview = this.#previewsByKey.get(this.#selectedKey);
    if (!this.#selectedKey) this.#showStatus(this.#hint);
    else if (!preview) this.#showStatus(createProgressBar({ stage: "Bridging" }));
    else if (preview.error) this.#showStatus(preview.error);
    else if (!this.#video.isConnected || !this.#video.src.endsWith(preview.url)) {
      this.#video.src = preview.url;
      setChildren(this.#viewport, this.#video, this.#labels);
      this.element.classList.remove("idle");
      setChildren(this.#summary, preview.reason ?? `${preview.made_frames} synthesized frames, confidence ${formatPercent(preview.confidence)}`);
    }
    this.dispatchEvent(new Event("change"));
  }

  #showStatus(content) {
    this.element.classList.add("idle");
    setChildren(this.#viewport, createElement(".status-overlay", {}, content));
    setChildren(this.#summary);
  }
}
