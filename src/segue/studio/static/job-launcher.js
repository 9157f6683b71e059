// The button that submits a job request, and the equivalent command line.

import { createSignalFactory, fetchJson } from "./api.js";
import { createButton, createElement, setChildren, showError } from "./dom.js";
import { store } from "./store.js";

const COPY_FEEDBACK_MS = 1500;

export function createCommandBox(command) {
  const code = createElement("code", {}, command);
  const copyButton = createButton("Copy", async () => {
    await navigator.clipboard.writeText(code.textContent).catch(showError);
    copyButton.textContent = "Copied";
    setTimeout(() => { copyButton.textContent = "Copy"; }, COPY_FEEDBACK_MS);
  });
  return createElement("details.command", {}, createElement("summary", {}, "The same as a command"), code, copyButton);
}

export class JobLauncher {
  #commandBox = createCommandBox("");
  #hint = createElement("p.muted");
  #submitButton;
  #createSignal;
  #request;

  constructor(label, { signal, showResult }) {
    this.#createSignal = createSignalFactory(signal);
    this.#submitButton = createButton(label, async () => {
      try {
        const { id } = await fetchJson("POST", "jobs", this.#request);
        await store.refreshAssets();
        showResult(store.getAsset(id));
      } catch (error) {
        showError(error);
      }
    }, { className: "primary" });
    this.element = createElement(".job-actions", {}, this.#hint, this.#commandBox, this.#submitButton);
  }

  // While an input is missing, `request` is falsy and `missingInputHint` is displayed.
  setRequest(request, missingInputHint) {
    this.#request = request;
    this.#submitButton.disabled = this.#commandBox.hidden = !request;
    setChildren(this.#hint, !request && missingInputHint);
    if (!request) return;
    fetchJson("POST", "command", request, this.#createSignal())
      .then((command) => setChildren(this.#commandBox.querySelector("code"), command), showError);
  }
}
