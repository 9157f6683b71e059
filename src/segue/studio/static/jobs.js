// The jobs that the page offers, in tab order.
//
// `getInputIds(value)` returns the ids of the input assets in a draft's value. `addInput(value, asset)`
// returns the changes to the draft that add `asset`, or false if it is not a valid input.

import { hasAudio, isImage, isVideo } from "./store.js";
import { createAnimateView } from "./views/animate.js";
import { createJoinView } from "./views/join.js";
import { createLearnView } from "./views/learn.js";
import { createSlotsView } from "./views/slots.js";
import { createSpansView } from "./views/spans.js";
import { createSyncView } from "./views/sync.js";
import { getExistingTakes } from "./views/takes.js";

const SINGLE_VIDEO = {
  getInputIds: (value) => [value.file],
  addInput: (_, asset) => isVideo(asset.media_info) && { file: asset.id },
};
const MULTIPLE_TAKES = {
  defaults: { takes: [] },
  getInputIds: (value) => value.takes.map((take) => take.file),
  addInput: (value, asset) => isVideo(asset.media_info) && { takes: [...getExistingTakes(value), { file: asset.id }] },
};

export const JOBS = {
  cut: {
    ...SINGLE_VIDEO, createView: createSpansView, demoFiles: ["take1.mp4"],
    title: "Cut out slips and pauses", description: "Mark what should go. Segue hides each jump.",
  },
  join: {
    ...MULTIPLE_TAKES, createView: createJoinView, demoFiles: ["take1.mp4", "take2.mp4"],
    title: "Join takes with no visible cut", description: "Add the takes in order, and trim each one.",
  },
  fill: {
    ...SINGLE_VIDEO, createView: createSpansView, demoFiles: ["blocked.mp4"],
    title: "Fill a spoiled moment", description: "Mark the frames to replace. The audio stays as it is.",
  },
  sync: {
    ...SINGLE_VIDEO, createView: createSyncView, demoFiles: ["dance.mp4"],
    title: "Put a dancer on the beat", description: "Add a dance, and other music if you like.",
  },
  slots: {
    ...MULTIPLE_TAKES, createView: createSlotsView, demoFiles: ["take1.mp4", "retake.mp4"],
    title: "Pick the best take of each phrase", description: "Add takes of one piece, then switch between them as they play.",
  },
  animate: {
    createView: createAnimateView, demoFiles: ["portrait.png", "speech.wav"],
    title: "Make a portrait speak", description: "Add a photo of a face, and some speech.",
    getInputIds: (value) => [value.portrait, value.speech],
    addInput: (_, { id, media_info: mediaInfo }) => (isImage(mediaInfo) ? { portrait: id } : hasAudio(mediaInfo) && { speech: id }),
  },
  learn: {
    ...MULTIPLE_TAKES, createView: createLearnView, demoFiles: ["practice.mp4"],
    title: "Learn a performer", description: "Bridges then show what they would really have done.",
  },
};
