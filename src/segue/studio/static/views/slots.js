// The view of slots: marks the starts of sections on the first take.

import { bindShortcuts, createButton, createElement, createSection, createShortcutHints } from "../dom.js";
import { JobForm } from "../form.js";
import { JobLauncher } from "../job-launcher.js";
import { MarkerLane } from "../marker-lane.js";
import { Player } from "../player.js";
import { Timeline } from "../timeline.js";
import { createTakeList, getExistingTakes } from "./takes.js";

export function createSlotsView(context) {
  const { job, draft, inputs, signal } = context;
  const form = new JobForm(job, draft);
  const player = new Player(inputs[0], signal);
  const addSection = () => sectionLane.addMarker(player.time);
  const timeline = new Timeline(player, signal, { tools: [createButton("Start a section here", addSection)], extraHeightPx: 30 });
  const sectionLane = new MarkerLane(timeline, { className: "sections", label: "Section start", onChange: (at) => draft.set({ at }) });
  const launcher = new JobLauncher("Build the slot machine", context);
  bindShortcuts(signal, { m: addSection });
  draft.subscribe((value) => {
    const takes = getExistingTakes(value);
    sectionLane.setTimes(value.at ?? []);
    launcher.setRequest(takes.length > 1 && form.buildRequest(takes), "Add a second take.");
  });
  return {
    main: [
      createElement(".monitors", {}, player.element), timeline.element,
      createShortcutHints({ Space: "play", M: "start a section (with none, the bars decide)" }),
    ],
    panel: [
      createSection("Takes", createTakeList(draft).element),
      createSection("Options", form.createField("in_step", { label: "The takes start together, at one tempo" }),
        form.createFields("frames", "reuse_removed", "performer", "audio_track")),
      launcher.element,
    ],
  };
}
