// The list of assets: uploaded files and job results.

import { fetchJson, uploadFile } from "./api.js";
import { createButton, createElement, createIconButton, createProgressBar, setChildrenKeepingFocus, showError } from "./dom.js";
import { formatTime } from "./format.js";
import { isImage, isVideo, store } from "./store.js";

const SYMBOLS_BY_KIND = { sound: "♪", performer: "◉", page: "▦" };

export function createThumbnail({ id, media_info: mediaInfo }) {
  if (mediaInfo && (isVideo(mediaInfo) || isImage(mediaInfo))) {
    return createElement("img.thumbnail", { src: `api/assets/${id}/poster?max_side_px=128`, alt: "", loading: "lazy" });
  }
  return createElement("i.thumbnail", { "aria-hidden": true }, SYMBOLS_BY_KIND[mediaInfo?.kind] ?? "…");
}

function describeAsset({ media_info: mediaInfo, run }) {
  if (!mediaInfo) return run.state === "failed" ? "Failed" : "Cancelled";
  const { kind, duration, width, height } = mediaInfo;
  return [duration && formatTime(duration, 1), width && `${width}×${height}`].filter(Boolean).join(" · ") || kind;
}

function deleteAsset(asset) {
  const isFinishedResult = asset.run && asset.media_info;
  if (isFinishedResult && !confirm(`Delete ${asset.name}?`)) return;
  fetchJson("DELETE", `assets/${asset.id}`).then(() => store.refreshAssets()).catch(showError);
}

export class AssetList {
  #groups = createElement(".asset-groups");
  #fileInput = createElement("input", { type: "file", multiple: true, hidden: true, onchange: () => this.#uploadFiles(this.#fileInput.files) });
  #uploadProgress = new Map();
  #selectedIds = [];
  #renderedKey;

  // A click on an upload calls `assignAsset`, and a click on a result calls `showResult`.
  constructor(element, { assignAsset, showResult }) {
    Object.assign(this, { assignAsset, showResult });
    element.append(createButton("Add files", () => this.openFileDialog(), { className: "add-button" }), this.#fileInput, this.#groups);
    store.addEventListener("assets", () => this.#renderGroups());
    for (const type of ["dragover", "dragleave", "drop"]) {
      addEventListener(type, (event) => {
        event.preventDefault();
        document.body.classList.toggle("drag-over", type === "dragover" && event.dataTransfer.types.includes("Files"));
        if (type === "drop") this.#uploadFiles(event.dataTransfer.files);
      });
    }
  }

  openFileDialog() {
    this.#fileInput.click();
  }

  setSelection(assetIds) {
    this.#selectedIds = assetIds;
    this.#renderGroups();
  }

  async #uploadFiles([...files]) {
    this.#fileInput.value = "";
    for (const file of files) this.#uploadProgress.set(file, null);
    for (const file of files) {
      try {
        this.#renderGroups();
        const { id } = await uploadFile(file, (progress) => { this.#uploadProgress.set(file, progress); this.#renderGroups(); });
        await store.refreshAssets();
        this.assignAsset(store.getAsset(id));
      } catch (error) {
        showError(error);
      }
      this.#uploadProgress.delete(file);
      this.#renderGroups();
    }
  }

  #renderGroups() {
    // Job progress is updated in place: replacing a row between pointerdown and pointerup loses the click.
    for (const { id, progress } of store.assets) {
      this.#groups.querySelector(`[data-key="${id}"] .progress-indicator`)?.replaceWith(createProgressBar(progress));
    }
    const key = JSON.stringify([store.assets.map(({ id, run }) => [id, run?.state]), this.#selectedIds, [...this.#uploadProgress.values()]]);
    if (key === this.#renderedKey) return;
    this.#renderedKey = key;
    const createGroup = (title, rows) => rows.length > 0 && [createElement("h2", {}, title), createElement("ul", {}, rows)];
    const createRows = (predicate) => store.assets.filter(predicate).map((asset) => this.#createRow(asset));
    const uploadRows = [...this.#uploadProgress].map(([file, progress]) => createElement("li", {},
      createElement(".asset", {}, createThumbnail({}), createElement("b", {}, file.name), createProgressBar(progress))));
    const groups = [
      createGroup("Files", [...createRows((asset) => !asset.run), ...uploadRows]),
      createGroup("Results", createRows((asset) => asset.run).reverse()),
    ];
    setChildrenKeepingFocus(this.#groups,
      groups.some(Boolean) ? groups : createElement("p.muted", {}, "Or drop them anywhere. They stay on this computer."));
  }

  #createRow(asset) {
    const details = asset.run?.state === "running" ? createProgressBar(asset.progress) : createElement("small", {}, describeAsset(asset));
    const button = createButton([createThumbnail(asset), createElement("b", {}, asset.name), details],
      () => (asset.run ? this.showResult : this.assignAsset)(asset),
      { className: "asset", title: asset.name, "data-key": asset.id, "aria-pressed": this.#selectedIds.includes(asset.id) });
    return createElement("li", {}, button, createIconButton("×", `Remove ${asset.name}`, () => deleteAsset(asset)));
  }
}
