// The view of sync: motion beats, music beats, the speed curve, and live playback of the retiming.

import { CLIENT_ID, createSignalFactory, pollUntilDone } from "../api.js";
import {
  bindShortcuts, createButton, createElement, createProgressBar, createSection, createShortcutHints, createWarning, setChildren,
} from "../dom.js";
import { JobForm } from "../form.js";
import { clamp, formatPercent } from "../format.js";
import { JobLauncher } from "../job-launcher.js";
import { MarkerLane } from "../marker-lane.js";
import { Player } from "../player.js";
import { RetimePreview } from "../retime-preview.js";
import { Draft, hasAudio, store } from "../store.js";
import { Timeline, getThemeColor } from "../timeline.js";

const [BEAT_LANES_HEIGHT_PX, SPEED_CURVE_HEIGHT_PX] = [76, 84];

export function createSyncView(context) {
  const { job, inputs: [asset], signal } = context;
  const draft = new Draft(`${job}-${asset.id}`, {});
  const form = new JobForm(job, draft);
  const player = new Player(asset, signal);
  const preview = new RetimePreview(player, signal);
  const [addMotionBeat, addMusicBeat] = [() => motionLane.addMarker(player.time), () => musicLane.addMarker(player.time)];
  const tools = [preview.toggleButton, createButton("Add motion beat", addMotionBeat), createButton("Add music beat", addMusicBeat)];
  const timeline = new Timeline(player, signal, { tools, extraHeightPx: BEAT_LANES_HEIGHT_PX + SPEED_CURVE_HEIGHT_PX });
  const motionLane = new MarkerLane(timeline, { className: "motion", label: "Motion beat", onChange: (times) => draft.set({ motion_beats: times }) });
  const musicLane = new MarkerLane(timeline, {
    className: "music", label: "Music beat",
    onChange: (times) => draft.set({ beats: times.map((time) => Math.max(0, time + (draft.value.music_start ?? 0))) }),
  });
  const status = createElement(".status", { role: "status" });
  const launcher = new JobLauncher("Sync the dance", context);
  const resetButton = createButton("Find the beats again", () => draft.set({ beats: undefined, motion_beats: undefined }));
  const createSignal = createSignalFactory(signal);
  let [retiming, musicId] = [null, draft.value.music];
  timeline.onDraw = (...canvas) => drawRetiming(retiming?.report, ...canvas);
  bindShortcuts(signal, { m: addMotionBeat, b: addMusicBeat });
  addDancerBoxes(draft, player, signal);

  draft.subscribe(async (value) => {
    const hasMusicChanged = value.music !== musicId;
    musicId = value.music;
    // Edited music beats are valid only for the music that they were edited on.
    if (hasMusicChanged && value.beats) return draft.set({ beats: undefined });
    const request = form.buildRequest([{ file: asset.id }]);
    const [musicAsset, musicStart, requestSignal] = [store.getAsset(value.music) ?? asset, value.music_start ?? 0, createSignal()];
    launcher.setRequest(request);
    timeline.setWaveformSource(musicAsset, musicStart);
    resetButton.hidden = !value.beats && !value.motion_beats;
    try {
      const onProgress = (progress) => setChildren(status, createProgressBar(progress));
      retiming = await pollUntilDone(`retiming?client_id=${CLIENT_ID}`, request, { signal: requestSignal, onProgress });
      setChildren(status, createMetrics(retiming.report), retiming.report.warnings.map(createWarning));
    } catch (error) {
      if (requestSignal.aborted) return;
      retiming = null;
      setChildren(status, createWarning(error.message));
    }
    motionLane.setTimes(value.motion_beats ?? retiming?.report.motion_beats ?? []);
    musicLane.setTimes((value.beats ?? retiming?.song_beats ?? []).map((time) => time - musicStart));
    preview.setRetiming(retiming, musicAsset);
    timeline.drawCanvas();
  });
  return {
    draft,
    main: [
      createElement(".monitors", {}, player.element), timeline.element,
      createShortcutHints({ Space: "play", "M B": "add a beat", "↑ ↓": "next beat", "← →": "nudge it", Del: "delete it", "Ctrl Z": "undo" }),
    ],
    panel: [
      createSection("On the beat", status, resetButton),
      createSection("Music", form.createField("music", { label: "Track", accepts: hasAudio, placeholder: "Its own" }),
        form.createField("music_start", { label: "Start at (s)" }), form.createField("bpm", { label: "Rough tempo" }), form.createField("audio_track")),
      createSection("Options", form.createField("style", { label: "Style" }), form.createOutputFields()),
      launcher.element,
    ],
  };
}

function createMetrics(report) {
  const metrics = { Original: formatPercent(report.landing_before), Retimed: formatPercent(report.landing_after), Tempo: `${Math.round(report.bpm)}` };
  return createElement("dl.metrics", {}, Object.entries(metrics).map(([name, value]) =>
    createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, value))));
}

// Draws a line for each matched beat, and the playback speed on a logarithmic axis.
function drawRetiming(report, context, timeToX, top, width) {
  const speedToY = (speed) =>
    top + BEAT_LANES_HEIGHT_PX + SPEED_CURVE_HEIGHT_PX / 2 - clamp(Math.log2(speed), -1.3, 1.3) * (SPEED_CURVE_HEIGHT_PX / 2.8);
  const drawPolyline = (colorName, lineWidth, points) => {
    Object.assign(context, { strokeStyle: getThemeColor(colorName), lineWidth, lineJoin: "round" });
    context.beginPath();
    for (const point of points) context.lineTo(...point);
    context.stroke();
  };
  context.fillStyle = getThemeColor("muted");
  for (const speed of [0.5, 1, 2]) {
    drawPolyline("border", 1, [[0, speedToY(speed)], [width, speedToY(speed)]]);
    context.fillText(`${speed}×`, 4, speedToY(speed) - 3);
  }
  if (!report) return;
  for (const { source, output } of report.matches) drawPolyline("muted", 1, [[timeToX(source), top + 24], [timeToX(output), top + 52]]);
  drawPolyline("accent", 2, report.time_map.slice(1).map(([output, source], index) => {
    const [previousOutput, previousSource] = report.time_map[index];
    return [timeToX(output), speedToY((source - previousSource) / (output - previousOutput))];
  }));
}

// Overlays a clickable bounding box on each dancer, if there are several.
async function addDancerBoxes(draft, player, signal) {
  const request = { job: "sync", inputs: [{ file: player.asset.id }] };
  const { dancers } = await pollUntilDone("dancers", request, { signal }).catch(() => ({ dancers: [] }));
  for (const { person, times, boxes } of dancers.length > 1 ? dancers : []) {
    const togglePerson = () => draft.set({ person: draft.value.person === person ? undefined : person, motion_beats: undefined });
    const button = createButton(createElement("span", {}, `${person}`), togglePerson, { className: "dancer-box", "aria-label": `Follow person ${person}` });
    const updatePosition = () => {
      const box = boxes[Math.max(times.findLastIndex((time) => time <= player.time), 0)];
      button.hidden = !box;
      if (!box) return;
      const [left, top, right, bottom] = box;
      button.style.inset = [top, 1 - right, 1 - bottom, left].map((fraction) => `${100 * fraction}%`).join(" ");
    };
    player.addEventListener("timeupdate", updatePosition);
    draft.subscribe((value) => { button.ariaPressed = value.person === person; });
    player.overlay.append(button);
    updatePosition();
  }
}
