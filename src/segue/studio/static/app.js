// Entry point: selects the view for the current job or result, and assigns assets to the job.

import { pollUntilDone } from "./api.js";
import { AssetList } from "./asset-list.js";
import {
  bindShortcuts, createButton, createElement, createProgressBar, setChildren, setChildrenKeepingFocus, showError,
} from "./dom.js";
import { capitalize } from "./format.js";
import { JOBS } from "./jobs.js";
import { Draft, store } from "./store.js";
import { createResultView } from "./views/result.js";

// Stored in the workspace as the name of the draft that holds the current job and result.
const NAVIGATION_KEY = "place";

await store.load().catch((error) => { showError(error); throw error; });

const navigation = new Draft(NAVIGATION_KEY, { job: "cut" });
const assetList = new AssetList(document.getElementById("asset-list"), { assignAsset, showResult });
let jobDraft = null;
// The draft that holds the view's options: `jobDraft`, unless the view keeps one per video.
let optionsDraft = null;
let [renderedJob, renderedViewKey, viewController] = [null, "", new AbortController()];

const getCurrentJob = () => JOBS[navigation.value.job];
const closeResult = () => navigation.set({ result: undefined });

function showResult(asset) {
  navigation.set({ result: asset.id });
}

// An asset that is not a valid input of the job becomes its music, audio or performer option.
function assignAsset(asset) {
  const [{ job, result }, { kind }] = [navigation.value, asset.media_info];
  const optionName = { sound: job === "sync" ? "music" : "audio", performer: "performer" }[kind];
  const changes = getCurrentJob().addInput(jobDraft.value, asset);
  if (result) closeResult();
  if (changes) jobDraft.set(changes);
  else if (optionName) optionsDraft.set({ [optionName]: asset.id });
  else showError(new Error(`${asset.name} is a ${kind}, which ${job} does not use. Choose another job or file.`));
}

function createEmptyView(signal) {
  const { title, description, demoFiles } = getCurrentJob();
  const loadDemo = async () => {
    try {
      const onProgress = (progress) => setChildren(actions, createProgressBar(progress));
      const assetIds = await pollUntilDone("demo", demoFiles, { signal, onProgress });
      await store.refreshAssets();
      for (const id of assetIds) assignAsset(store.getAsset(id));
    } catch (error) {
      showError(error);
    }
  };
  const actions = createElement(".button-row", {},
    createButton("Choose files", () => assetList.openFileDialog(), { className: "primary" }), createButton("Try a demo", loadDemo));
  return { main: createElement(".centered.empty-state", {}, createElement("h2", {}, title), createElement("p", {}, description), actions) };
}

// The view is rebuilt only when its key changes, so that playback and text entry are not interrupted.
function renderView() {
  const job = getCurrentJob();
  const result = store.getAsset(navigation.value.result);
  const inputs = job.getInputIds(jobDraft.value).map((id) => store.getAsset(id)).filter(Boolean);
  assetList.setSelection(result ? [result.id] : inputs.map((asset) => asset.id));
  const viewKey = JSON.stringify([navigation.value.job, result?.id, result?.run.state, inputs[0]?.id]);
  if (viewKey === renderedViewKey) return;
  [renderedJob, renderedViewKey] = [navigation.value.job, viewKey];
  viewController.abort();
  const { signal } = (viewController = new AbortController());
  loadJobDraft();
  const context = { job: renderedJob, draft: jobDraft, inputs, signal, showResult, closeResult, assignAsset };
  const view = result ? createResultView(result, context) : inputs.length ? job.createView(context) : createEmptyView(signal);
  optionsDraft = view.draft ?? jobDraft;
  if (!result) bindShortcuts(signal, optionsDraft.undoShortcuts);
  setChildren(document.getElementById("view"),
    createElement(".main-pane", {}, view.main), view.panel && createElement(".side-panel", {}, view.panel));
}

// Each view gets a new Draft object, so that the previous view's listeners are released.
function loadJobDraft() {
  jobDraft = optionsDraft = new Draft(navigation.value.job, getCurrentJob().defaults);
  jobDraft.addEventListener("change", () => queueMicrotask(renderView));
}

navigation.subscribe(({ job }) => {
  setChildrenKeepingFocus(document.getElementById("jobs"), Object.keys(JOBS).map((name) =>
    createButton(capitalize(name), () => navigation.set({ job: name, result: undefined }), { "data-key": name, "aria-pressed": name === job })));
  if (job !== renderedJob) loadJobDraft();
  renderView();
});

let readyAssetIds = "";
store.addEventListener("assets", () => {
  renderView();
  const previousIds = readyAssetIds;
  readyAssetIds = store.findReadyAssets().map((asset) => asset.id).join();
  // Updates asset menus, and job requests that name a removed asset.
  if (readyAssetIds !== previousIds) optionsDraft.dispatchEvent(new Event("change"));
});
