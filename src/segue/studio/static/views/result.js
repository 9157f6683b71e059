// The view of a job's run: its progress, and then its output or error.

import { fetchJson } from "../api.js";
import { createButton, createElement, createProgressBar, createSection, createWarning, setChildren, showError } from "../dom.js";
import { createCommandBox } from "../job-launcher.js";
import { Player } from "../player.js";
import { store } from "../store.js";
import { Timeline } from "../timeline.js";

const createLink = (label, href, properties) => createElement("a", { className: "button", href, ...properties }, label);

const createMessage = (title, ...children) => createElement(".centered", {}, createElement("h2", {}, title), children);

export function createResultView(asset, { signal, closeResult, assignAsset }) {
  const { id, name, run, media_info: mediaInfo } = asset;
  const panel = [
    createSection("Result", createElement("p.result-name", {}, name),
      mediaInfo && createElement("p.result-summary", {}, run.message), run.warnings.map(createWarning)),
    createElement(".job-actions", {}, createCommandBox(run.command), createButton("Back to editing", closeResult), mediaInfo && [
      ["video", "performer"].includes(mediaInfo.kind) && createButton("Use in this job", () => assignAsset(asset)),
      run.timeline && createLink("Download the timeline", `api/assets/${id}/timeline`, { download: "" }),
      createLink("Download", `api/assets/${id}/download`, { className: "button primary", download: "" }),
    ]),
  ];
  return { main: run.state === "running" ? createProgressPane(id, signal) : createOutputPane(asset, signal), panel };
}

function createOutputPane(asset, signal) {
  const { id, run, media_info: mediaInfo } = asset;
  if (mediaInfo?.kind === "video") {
    const player = new Player(asset, signal);
    return [createElement(".monitors", {}, player.element), new Timeline(player, signal).element];
  }
  if (mediaInfo?.kind === "page") {
    return createMessage("Ready to play", createElement("p", {}, "Turn a dial to choose each section's take, while it plays."),
      createLink("Open the slot machine", `pages/${id}/index.html`, { className: "button primary", target: "_blank" }));
  }
  const title = { done: "Learned", failed: "That did not work", cancelled: "Cancelled" }[run.state];
  return createMessage(title, createElement("p", { role: "status" }, mediaInfo ? "Choose it as the performer in any other job." : run.message));
}

function createProgressPane(assetId, signal) {
  const progress = createElement(".display-contents");
  const renderProgress = () => setChildren(progress, createProgressBar(store.getAsset(assetId)?.progress));
  store.addEventListener("assets", renderProgress, { signal });
  renderProgress();
  const cancelJob = () => fetchJson("POST", `jobs/${assetId}/cancel`).then(() => store.refreshAssets()).catch(showError);
  return createMessage("Working", progress, createElement("p", {}, "You can go on editing, or close this tab."), createButton("Cancel", cancelJob));
}
