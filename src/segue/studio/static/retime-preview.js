// Plays a retiming without rendering it, by adjusting the video's playback rate to follow the music.

import { createButton, showError } from "./dom.js";
import { clamp } from "./format.js";
import { getPlaybackUrl } from "./player.js";

const LOOKAHEAD_S = 0.12;

export class RetimePreview {
  toggleButton = createButton("Play retimed", () => {
    this.toggleButton.ariaPressed = !this.#isEnabled;
    this.#restartMusic();
  }, { "aria-pressed": true });
  #music = new Audio();
  #retiming = null;

  constructor(player, signal) {
    Object.assign(this, { video: player.video, signal });
    for (const type of ["play", "pause", "seeked"]) this.video.addEventListener(type, () => this.#restartMusic());
    player.addEventListener("timeupdate", () => this.#adjustPlaybackRate());
    signal.addEventListener("abort", () => this.#music.pause());
  }

  // `retiming` is the response of /api/retiming, or null to play the video unchanged.
  async setRetiming(retiming, musicAsset) {
    const url = musicAsset.media_info.has_audio && (await getPlaybackUrl(musicAsset, { signal: this.signal }).catch(showError));
    this.#retiming = url ? retiming : null;
    if (url && !this.#music.src.endsWith(url)) this.#music.src = url;
    this.#restartMusic();
  }

  get #isEnabled() {
    return this.toggleButton.ariaPressed === "true";
  }

  #restartMusic() {
    const isActive = Boolean(this.#isEnabled && this.#retiming && !this.video.paused);
    Object.assign(this.video, { muted: isActive, playbackRate: 1 });
    if (!isActive) return this.#music.pause();
    const [outputTime] = this.#retiming.report.time_map.findLast(([, source]) => source <= this.video.currentTime) ?? [0];
    this.#music.currentTime = this.#retiming.music_start + outputTime;
    this.#music.play().catch(() => {});
  }

  // Sets the rate at which the video reaches its mapped source time about LOOKAHEAD_S from now.
  #adjustPlaybackRate() {
    if (this.#music.paused || !this.#retiming) return;
    const currentOutputTime = this.#music.currentTime - this.#retiming.music_start;
    const target = this.#retiming.report.time_map.find(([output]) => output >= currentOutputTime + LOOKAHEAD_S);
    if (!target) return;
    const [outputTime, sourceTime] = target;
    this.video.playbackRate = clamp((sourceTime - this.video.currentTime) / (outputTime - currentOutputTime), 0.25, 4);
  }
}
