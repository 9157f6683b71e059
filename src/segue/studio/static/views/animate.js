// The view of animate.

import { createElement, createSection, createWarning } from "../dom.js";
import { JobForm } from "../form.js";
import { JobLauncher } from "../job-launcher.js";
import { getPlaybackUrl } from "../player.js";
import { hasAudio, isImage, store } from "../store.js";

export function createAnimateView(context) {
  const { job, draft, signal } = context;
  const form = new JobForm(job, draft);
  const image = createElement("img", { alt: "The portrait" });
  const audio = createElement("audio", { controls: true });
  const launcher = new JobLauncher("Make it speak", context);
  draft.subscribe(async (value) => {
    const [portrait, speech] = [store.getAsset(value.portrait), store.getAsset(value.speech)];
    const request = portrait && speech && form.buildRequest([{ file: portrait.id }, { file: speech.id }]);
    launcher.setRequest(request, portrait ? "Add the speech: any audio or video." : "Add a portrait.");
    [image.hidden, audio.hidden] = [!portrait, !speech];
    if (portrait) image.src = `api/assets/${portrait.id}/poster?max_side_px=1280`;
    const url = speech && (await getPlaybackUrl(speech, { signal }).catch(() => null));
    if (url && !audio.src.endsWith(url)) audio.src = url;
  });
  return {
    main: [createElement(".monitors", {}, createElement(".monitor.portrait", {}, image)), audio],
    panel: [
      createSection("Sources",
        form.createAssetField({ key: "portrait", label: "Portrait", accepts: isImage }),
        form.createAssetField({ key: "speech", label: "Speech", accepts: hasAudio }),
        createWarning("Use this only with the person's consent. The video is marked as synthetic.")),
      createSection("Options", form.createField("still", { label: "Keep the head and eyes still" }),
        form.createFields("person", "performer", "audio_track")),
      launcher.element,
    ],
  };
}
