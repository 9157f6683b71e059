// The view of learn.

import { createElement, createSection } from "../dom.js";
import { JobForm } from "../form.js";
import { JobLauncher } from "../job-launcher.js";
import { Player } from "../player.js";
import { Timeline } from "../timeline.js";
import { createTakeList, getExistingTakes } from "./takes.js";

const INSTRUCTIONS = "Give a few minutes of one person, from one camera position. Then choose the result as the performer in any other job.";

export function createLearnView(context) {
  const { job, draft, inputs, signal } = context;
  const form = new JobForm(job, draft);
  const player = new Player(inputs[0], signal);
  const launcher = new JobLauncher("Learn the performer", context);
  draft.subscribe((value) => launcher.setRequest(form.buildRequest(getExistingTakes(value))));
  return {
    main: [createElement(".monitors", {}, player.element), new Timeline(player, signal).element, createElement("p.muted", {}, INSTRUCTIONS)],
    panel: [
      createSection("Takes", createTakeList(draft).element),
      createSection("Options", form.createField("minutes", { label: "Minutes to spend" }), form.createFields("person", "audio_track")),
      launcher.element,
    ],
  };
}
