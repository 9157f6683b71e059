// A job's options as form fields. Each field edits the key of a draft that has the option's name,
// and takes its type, range, choices, default and help from the server's schema.

import { createElement, setChildren } from "./dom.js";
import { capitalize } from "./format.js";
import { hasAudio, store } from "./store.js";

// For the options that several jobs share.
const FIELD_SETTINGS = {
  audio: { label: "Finished mix", accepts: hasAudio },
  audio_track: { label: "Audio track to follow" },
  frames: { label: "Frames in a bridge" },
  performer: { label: "Performer", accepts: (mediaInfo) => mediaInfo.kind === "performer" },
  person: { label: "Person, from the left", placeholder: "Main" },
  reuse_removed: { label: "Bridges may show removed frames" },
  slack: { label: "Let cuts slide (s)" },
};
const CONTAINERS = [[".mp4", "MP4"], [".mov", "MOV"], [".mkv", "MKV"], [".webm", "WebM"]];

export class JobForm {
  #job;
  #draft;
  #schema;

  constructor(job, draft) {
    [this.#job, this.#draft, this.#schema] = [job, draft, store.schema[job]];
  }

  // `settings` has the `label`, and optionally a `placeholder` for an empty value, the draft's `key`
  // if it is not `name`, and for a file option `accepts`, a predicate on an asset's media info.
  createField(name, settings = FIELD_SETTINGS[name]) {
    const option = this.#schema[name];
    const field = { key: name, help: option.help, ...settings };
    if (option.type === "asset") return this.createAssetField(field);
    if (option.type === "boolean") return this.#createCheckbox(field);
    if (option.choices) return this.#createSelect(field, () => option.choices.map((choice) => [choice, capitalize(choice)]), option.default);
    return this.#createNumberInput(field, option);
  }

  createFields(...names) {
    return names.map((name) => this.createField(name));
  }

  createAssetField({ accepts, placeholder = "None", ...field }) {
    return this.#createSelect(field, () => [["", placeholder], ...store.findReadyAssets(accepts).map(({ id, name }) => [id, name])]);
  }

  createOutputFields() {
    return [
      this.#createSelect({ key: "suffix", label: "Format" }, () => CONTAINERS),
      this.#createCheckbox({ key: "timeline", label: "Also a timeline for an editor" }),
    ];
  }

  // Returns the body of a job request: every option of the job that the draft holds, and
  // `overrides`. An option that names a removed asset is omitted. `inputs` are `{ file, span }`.
  buildRequest(inputs, overrides = {}) {
    const { value } = this.#draft;
    const names = Object.keys(this.#schema).filter((name) => this.#schema[name].type !== "asset" || store.getAsset(value[name]));
    const options = { ...Object.fromEntries(names.map((name) => [name, value[name]])), ...overrides };
    return { job: this.#job, inputs, options, suffix: value.suffix, timeline: value.timeline };
  }

  #createNumberInput(field, option) {
    const input = createElement("input", {
      type: "number", step: option.type === "integer" ? 1 : "any", min: option.minimum ?? undefined, max: option.maximum ?? undefined,
      placeholder: field.placeholder ?? option.default ?? "Auto",
      onchange: () => input.reportValidity() && this.#draft.set({ [field.key]: input.value === "" ? undefined : input.valueAsNumber }),
    });
    this.#draft.subscribe((value) => { input.value = value[field.key] ?? ""; });
    return createLabel(field, input);
  }

  #createCheckbox(field) {
    const input = createElement("input", { type: "checkbox", onchange: () => this.#draft.set({ [field.key]: input.checked }) });
    this.#draft.subscribe((value) => { input.checked = Boolean(value[field.key]); });
    return createLabel(field, input, "checkbox-field");
  }

  // `getChoices` returns [value, text] pairs.
  #createSelect(field, getChoices, defaultChoice) {
    const select = createElement("select", { onchange: () => this.#draft.set({ [field.key]: select.value || undefined }) });
    this.#draft.subscribe((value) => setChildren(select, getChoices().map(([choice, text]) =>
      createElement("option", { value: choice, selected: choice === (value[field.key] ?? defaultChoice) }, text))));
    return createLabel(field, select);
  }
}

function createLabel({ label, help }, control, className = "field") {
  return createElement("label", { className, title: help }, createElement("span", {}, label), control);
}
