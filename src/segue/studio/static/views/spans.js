// The view of cut and fill, which mark spans on one video.

import { pollUntilDone } from "../api.js";
import {
  createButton, createElement, createIconButton, createSection, createShortcutHints, setChildren, setChildrenKeepingFocus, showError,
} from "../dom.js";
import { EditPointPreview, preparePreviewProxy } from "../edit-point-preview.js";
import { JobForm } from "../form.js";
import { formatSpan } from "../format.js";
import { JobLauncher } from "../job-launcher.js";
import { Player } from "../player.js";
import { SpanEditor, mergeSpans } from "../span-editor.js";
import { Draft } from "../store.js";
import { Timeline } from "../timeline.js";

const SETTINGS_BY_JOB = {
  cut: {
    spansOption: "remove", options: ["slack", "frames", "reuse_removed"], listTitle: "Spans to remove", submitLabel: "Cut the video",
    baselineLabel: "Hard cut", hint: "Drag across what should go. Its bridge plays here.",
  },
  fill: {
    spansOption: "span", options: ["audio"], listTitle: "Spans to replace", submitLabel: "Fill the video",
    baselineLabel: "Original", hint: "Drag across the spoiled frames. The result plays here.",
  },
};
// The stored draft key of cut's `min_pause` option.
const MIN_PAUSE_KEY = "shortest";
const INITIAL_MIN_PAUSE_S = 0.6;

export function createSpansView(context) {
  const { job, inputs: [asset], signal } = context;
  const settings = SETTINGS_BY_JOB[job];
  const draft = new Draft(`${job}-${asset.id}`, { spans: [], pauses: [], [MIN_PAUSE_KEY]: INITIAL_MIN_PAUSE_S });
  const form = new JobForm(job, draft);
  const player = new Player(asset, signal);
  const editor = new SpanEditor(player, signal, { className: job, onChange: (spans) => draft.set({ spans }) });
  const timeline = new Timeline(player, signal, { tools: editor.tools });
  const preview = new EditPointPreview(asset.media_info, signal, settings);
  const launcher = new JobLauncher(settings.submitLabel, context);
  const list = createElement("ul.item-list");
  editor.attachTimeline(timeline);
  preparePreviewProxy(asset, signal);

  const renderList = () => setChildrenKeepingFocus(list, draft.value.spans.map((span, index) => createElement("li", {},
    createSeekButton(player, span, index),
    preview.createBadge(preview.editPoints.find(({ times: [outTime, inTime] }) => outTime < span[1] && span[0] < inTime)),
    createIconButton("×", "Unmark this span", () => draft.set({ spans: draft.value.spans.filter((other) => other !== span) })))));
  preview.addEventListener("change", renderList);
  draft.subscribe(({ spans }) => {
    const request = spans.length > 0 && form.buildRequest([{ file: asset.id }], { [settings.spansOption]: spans });
    editor.setSpans(spans);
    renderList();
    preview.setRequest(request);
    launcher.setRequest(request, "Mark a span first.");
  });
  return {
    draft,
    main: [
      createElement(".monitors", {}, player.element, preview.element), timeline.element,
      createShortcutHints({ Space: "play", "← →": "step", "I O": "mark", Del: "unmark", "+ −": "zoom", "Ctrl Z": "undo" }),
    ],
    panel: [
      createSection(settings.listTitle, list),
      job === "cut" && asset.media_info.has_audio && createPausesSection(draft, form, timeline),
      createSection("Options", form.createFields(...settings.options, "performer", "audio_track"), form.createOutputFields()),
      launcher.element,
    ],
  };
}

function createSeekButton(player, [start, end], index) {
  const label = [formatSpan([start, end]), createElement("small", {}, `${(end - start).toFixed(2)} s`)];
  return createButton(label, () => player.seek(start), { className: "time-range", "data-key": `span-${index}` });
}

// Detected pauses are proposals. Accepting one adds it to the draft's spans.
function createPausesSection(draft, form, timeline) {
  const { player, signal } = timeline;
  const [list, spanLayer, status] = [createElement("ul.item-list"), createElement("div"), createElement("p.muted", { role: "status" })];
  const resolvePauses = (pauses, isAccepted) => draft.set({
    pauses: draft.value.pauses.filter((pause) => !pauses.includes(pause)),
    spans: mergeSpans([...draft.value.spans, ...(isAccepted ? pauses : [])]),
  });
  const findButton = createButton("Find pauses", async () => {
    setChildren(status, "Listening…");
    try {
      const request = form.buildRequest([{ file: player.asset.id }], { min_pause: draft.value[MIN_PAUSE_KEY] });
      const detected = await pollUntilDone("pauses", request, { signal });
      const pauses = detected.filter(([start, end]) => !draft.value.spans.some((span) => span[0] <= start && end <= span[1]));
      setChildren(status, !pauses.length && "No further pause is that long.");
      draft.set({ pauses });
    } catch (error) {
      setChildren(status);
      showError(error);
    }
  });
  const bulkActions = createElement(".button-row", {},
    createButton("Accept all", () => resolvePauses(draft.value.pauses, true)),
    createButton("Reject all", () => resolvePauses(draft.value.pauses, false)));
  timeline.overlay.prepend(spanLayer);
  draft.subscribe(({ pauses }) => {
    bulkActions.hidden = !pauses.length;
    setChildren(spanLayer, pauses.map((pause) => timeline.positionElement(createElement(".span.proposed"), ...pause)));
    setChildrenKeepingFocus(list, pauses.map((pause, index) => createElement("li", {}, createSeekButton(player, pause, index),
      createIconButton("✓", "Accept this pause", () => resolvePauses([pause], true), `accept-${index}`),
      createIconButton("×", "Reject this pause", () => resolvePauses([pause], false), `reject-${index}`))));
  });
  const minPauseField = form.createField("min_pause", { key: MIN_PAUSE_KEY, label: "Over (s)" });
  return createSection("Pauses", createElement(".inline-field", {}, minPauseField, findButton), status, list, bulkActions);
}
