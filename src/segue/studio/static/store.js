// Client state: the workspace's assets and drafts, and the schema of the jobs' options.

import { fetchJson } from "./api.js";
import { showError } from "./dom.js";

const POLL_INTERVAL_MS = 400;
const MAX_UNDO_STEPS = 100;

export const isVideo = (mediaInfo) => mediaInfo.kind === "video";
export const isImage = (mediaInfo) => mediaInfo.kind === "picture";
export const hasAudio = (mediaInfo) => mediaInfo.has_audio;

// Dispatches "assets" after each refresh, which repeats while a job is running.
class Store extends EventTarget {
  assets = [];
  drafts = {};
  schema = {};
  #pollTimer;

  async load() {
    [this.drafts, this.schema] = await Promise.all([fetchJson("GET", "drafts"), fetchJson("GET", "schema")]);
    await this.refreshAssets();
  }

  async refreshAssets() {
    this.assets = await fetchJson("GET", "assets");
    this.dispatchEvent(new Event("assets"));
    clearTimeout(this.#pollTimer);
    if (this.assets.some((asset) => asset.run?.state === "running")) {
      this.#pollTimer = setTimeout(() => this.refreshAssets().catch(showError), POLL_INTERVAL_MS);
    }
  }

  getAsset(id) {
    return this.assets.find((asset) => asset.id === id);
  }

  // Returns the completely written assets whose media info satisfies `predicate`.
  findReadyAssets(predicate = () => true) {
    return this.assets.filter((asset) => asset.media_info && predicate(asset.media_info));
  }
}

export const store = new Store();

// Editing state with undo, saved in the workspace on every change. A draft's key and the keys of
// its value are a stored format: renaming one loses users' unfinished edits.
export class Draft extends EventTarget {
  #key;
  #undoStack = [];
  #redoStack = [];
  #saveQueue = Promise.resolve();

  constructor(key, defaults) {
    super();
    this.#key = key;
    this.value = { ...defaults, ...store.drafts[key] };
  }

  set(changes) {
    this.#undoStack = [...this.#undoStack.slice(-MAX_UNDO_STEPS), this.value];
    this.#redoStack = [];
    this.#commitValue({ ...this.value, ...changes });
  }

  // Calls `listener` with the value immediately, and after every change.
  subscribe(listener) {
    this.addEventListener("change", () => listener(this.value));
    listener(this.value);
  }

  get undoShortcuts() {
    return { "mod+z": (event) => this.#stepHistory(event.shiftKey), "mod+y": () => this.#stepHistory(true) };
  }

  #stepHistory(isRedo) {
    const [source, destination] = isRedo ? [this.#redoStack, this.#undoStack] : [this.#undoStack, this.#redoStack];
    if (!source.length) return;
    destination.push(this.value);
    this.#commitValue(source.pop());
  }

  #commitValue(value) {
    store.drafts[this.#key] = this.value = value;
    const saveIfCurrent = () => value === this.value && fetchJson("PUT", `drafts/${this.#key}`, value);
    this.#saveQueue = this.#saveQueue.then(saveIfCurrent).catch(showError);
    this.dispatchEvent(new Event("change"));
  }
}
