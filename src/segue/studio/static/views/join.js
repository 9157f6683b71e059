// The view of join: trims each take on its own timeline, and previews the edit points between takes.

import { createElement, createSection, createShortcutHints, setChildren } from "../dom.js";
import { EditPointPreview, preparePreviewProxy } from "../edit-point-preview.js";
import { JobForm } from "../form.js";
import { JobLauncher } from "../job-launcher.js";
import { Player } from "../player.js";
import { SpanEditor } from "../span-editor.js";
import { store } from "../store.js";
import { Timeline } from "../timeline.js";
import { createTakeList, getExistingTakes } from "./takes.js";

export function createJoinView(context) {
  const { job, draft, inputs, signal } = context;
  const form = new JobForm(job, draft);
  const preview = new EditPointPreview(inputs[0].media_info, signal, { baselineLabel: "Hard cut", hint: "Add a second take. The bridge plays here." });
  const launcher = new JobLauncher("Join the takes", context);
  const [playerContainer, timelineContainer] = [createElement(".display-contents"), createElement(".display-contents")];
  const takeList = createTakeList(draft, {
    onSelect: (takeIndex) => draft.set({ current: takeIndex }),
    createSeparator: (takeIndex) =>
      createElement("li.edit-point-row", {}, preview.createBadge(preview.editPoints.find(({ index }) => index === takeIndex))),
  });
  let trimmer;
  preview.addEventListener("change", takeList.renderTakes);
  draft.subscribe((value) => {
    const takes = getExistingTakes(value);
    const takeIndex = Math.min(value.current ?? 0, takes.length - 1);
    if (takeIndex < 0) return;
    const { file: assetId, span } = takes[takeIndex];
    if (trimmer?.takeIndex !== takeIndex || trimmer.player.asset.id !== assetId) {
      trimmer?.controller.abort();
      trimmer = createTrimmer(draft, takeIndex, store.getAsset(assetId), signal);
      setChildren(playerContainer, trimmer.player.element);
      setChildren(timelineContainer, trimmer.timeline.element);
    }
    trimmer.editor.setSpans(span ? [span] : []);
    const request = takes.length > 1 && form.buildRequest(takes);
    preview.setRequest(request);
    launcher.setRequest(request, "Add a second take.");
  });
  return {
    main: [
      createElement(".monitors", {}, playerContainer, preview.element), timelineContainer,
      createShortcutHints({ Space: "play", "← →": "step", "I O": "trim this take", Del: "use all of it" }),
    ],
    panel: [
      createSection("Takes", takeList.element),
      createSection("Options", form.createField("overlap", { label: "Takes overlap: find the cut from the audio" }),
        form.createFields("slack", "frames", "reuse_removed", "audio", "performer", "audio_track"), form.createOutputFields()),
      launcher.element,
    ],
  };
}

function createTrimmer(draft, takeIndex, asset, parentSignal) {
  const controller = new AbortController();
  const signal = AbortSignal.any([parentSignal, controller.signal]);
  const player = new Player(asset, signal);
  const onChange = ([span]) => draft.set({ takes: getExistingTakes(draft.value).with(takeIndex, { file: asset.id, span }) });
  const editor = new SpanEditor(player, signal, { className: "trim", isSingleSpan: true, onChange });
  const timeline = new Timeline(player, signal, { tools: editor.tools });
  editor.attachTimeline(timeline);
  preparePreviewProxy(asset, signal);
  return { takeIndex, player, editor, timeline, controller };
}
