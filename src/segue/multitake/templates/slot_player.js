// Loops the selected takes as one gapless stream, by appending segments to a SourceBuffer (Media
// Source Extensions). Durations are integer sample counts, so no rounding error accumulates.

// The next take is fixed this long before its transition starts: late enough to feel responsive,
// early enough for the decoders' lookahead.
const COMMIT_LEAD_S = 0.8;
const BUFFER_AHEAD_S = 3;
const BUFFER_BEHIND_S = 10;
const PREROLL_S = 1;
const SEGMENT_CACHE_SIZE = 12;

const decodeBase64 = (text) => {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes;
};

// An LRU cache of segments, loaded as JSONP: a page opened from file:// cannot use fetch().
class SegmentLoader {
  #cache = new Map();
  #received = new Map();

  constructor(directory) {
    this.directory = directory;
    window.seguePiece = (name, text) => this.#received.set(name, decodeBase64(text));
  }

  // Resolves to the segment's bytes, or to undefined if its file is missing.
  getSegment(name) {
    const promise = this.#cache.get(name) ?? this.#loadScript(name);
    this.#cache.delete(name);
    this.#cache.set(name, promise);
    if (this.#cache.size > SEGMENT_CACHE_SIZE) this.#cache.delete(this.#cache.keys().next().value);
    return promise;
  }

  async #loadScript(name) {
    const script = document.createElement("script");
    await new Promise((resolve) => {
      Object.assign(script, { src: `${this.directory}/${name}.js`, onload: resolve, onerror: resolve });
      document.head.append(script);
    });
    script.remove();
    const bytes = this.#received.get(name);
    this.#received.delete(name);
    return bytes;
  }
}

// A cursor is { section, take, index }. An index from 0 is a segment of the take's body; index -1 is
// the transition into it from `fromTake`.
class Player {
  queue = [];
  #getNextCursor = null;
  #pendingSeek = null;
  #endSample = 0;
  #resolveIdle = () => {};

  constructor(video, manifest, choice) {
    Object.assign(this, { video, manifest, choice, loader: new SegmentLoader(manifest.directory) });
    this.seekToSection(0);
  }

  // Never resolves. Rejects with a message for the user if playback is impossible.
  async runBufferLoop() {
    const buffer = await this.#openSourceBuffer();
    // Timers are throttled in a background tab, but this event is not.
    this.video.addEventListener("timeupdate", () => this.requestUpdate());
    for (;;) {
      if (this.video.error) throw new Error("This browser could not decode the takes.");
      if (this.#pendingSeek) await this.#applySeek(buffer);
      else if (this.#isAppendDue()) await this.#appendSegment(buffer, this.#getNextCursor());
      else await this.#prefetchAndWait(buffer);
    }
  }

  requestUpdate() {
    this.#resolveIdle();
  }

  // Seeks to the section's start, or with `hasPreroll` to shortly before the transition into it.
  seekToSection(section, hasPreroll = false) {
    this.#pendingSeek = { section, hasPreroll: hasPreroll && section > 0 };
    this.requestUpdate();
  }

  // The appended segments that have not finished playing.
  get upcomingSegments() {
    return this.queue.filter((segment) => segment.end > this.video.currentTime);
  }

  async #openSourceBuffer() {
    const Source = window.MediaSource ?? window.ManagedMediaSource;
    const mimeType = ["flac", "fLaC"]
      .map((audioCodec) => `video/mp4; codecs="${this.manifest.codec},${audioCodec}"`)
      .find((candidate) => Source?.isTypeSupported(candidate));
    if (!mimeType) throw new Error("This browser cannot play H.264 with FLAC. Try Chrome, Edge, Firefox or Safari.");
    const source = new Source();
    this.video.src = URL.createObjectURL(source);
    await new Promise((resolve) => source.addEventListener("sourceopen", resolve, { once: true }));
    const buffer = source.addSourceBuffer(mimeType);
    await this.#updateBuffer(buffer, () => buffer.appendBuffer(decodeBase64(this.manifest.initSegment)));
    return buffer;
  }

  #updateBuffer(buffer, startUpdate) {
    return new Promise((resolve) => {
      buffer.addEventListener("updateend", resolve, { once: true });
      startUpdate();
    });
  }

  async #applySeek(buffer) {
    const { hasPreroll, section: targetSection } = this.#pendingSeek;
    const section = targetSection - hasPreroll;
    const take = this.choice[section];
    const { body } = this.manifest.sections[section].takes[take];
    this.#pendingSeek = null;
    // Skip to an unused part of the timeline, so that no previously decoded frame is played.
    this.#endSample += this.queue.length ? this.manifest.sampleRate : 0;
    await this.#appendSegment(buffer, { section, take, index: hasPreroll ? body.length - 1 : 0 });
    const [{ start, end }] = (this.queue = this.queue.slice(-1));
    if (start || hasPreroll) this.video.currentTime = Math.max(start + 0.001, hasPreroll ? end - PREROLL_S : 0);
  }

  #isAppendDue() {
    const { index, section } = this.#getNextCursor();
    const commitsTake = index < 0 || (index === 0 && section === 0);
    const bufferedS = this.#endSample / this.manifest.sampleRate - this.video.currentTime;
    return bufferedS < (commitsTake ? COMMIT_LEAD_S * Math.max(1, this.video.playbackRate) : BUFFER_AHEAD_S);
  }

  async #appendSegment(buffer, cursor) {
    const { name, sampleCount } = this.#getManifestEntry(cursor);
    const bytes = await this.loader.getSegment(name);
    if (!bytes) throw new Error(`${this.manifest.directory}/${name}.js is missing. Keep that directory beside this page.`);
    const [start, end] = [this.#endSample, (this.#endSample += sampleCount)].map((sample) => sample / this.manifest.sampleRate);
    buffer.timestampOffset = start;
    await this.#updateBuffer(buffer, () => buffer.appendBuffer(bytes));
    this.queue.push({ ...cursor, start, end });
    this.#getNextCursor = () => this.#advanceCursor(cursor);
  }

  async #prefetchAndWait(buffer) {
    const next = this.#getNextCursor();
    for (const cursor of [next, this.#advanceCursor(next)]) this.loader.getSegment(this.#getManifestEntry(cursor).name);
    const oldest = this.queue.find((segment) => segment.end > this.video.currentTime - BUFFER_BEHIND_S);
    if (oldest && buffer.buffered.length && buffer.buffered.start(0) < oldest.start - 0.1) {
      this.queue = this.queue.slice(this.queue.indexOf(oldest));
      await this.#updateBuffer(buffer, () => buffer.remove(0, oldest.start - 0.001));
    }
    await new Promise((resolve) => setTimeout((this.#resolveIdle = resolve), this.#pendingSeek ? 0 : 50));
  }

  #getManifestEntry({ section, take, index, fromTake }) {
    const { body, transitions } = this.manifest.sections[section].takes[take];
    return index < 0 ? transitions[fromTake] : body[index];
  }

  #advanceCursor({ section, take, index }) {
    const { sections } = this.manifest;
    if (index + 1 < sections[section].takes[take].body.length) return { section, take, index: index + 1 };
    if (section + 1 === sections.length) return { section: 0, take: this.choice[0], index: 0 };
    return { section: section + 1, take: this.choice[section + 1], index: -1, fromTake: take };
  }
}
