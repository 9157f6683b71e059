// Videos play only while they are in the viewport, which bounds decoding on a page with hundreds.
const prefersReducedMotion = matchMedia("(prefers-reduced-motion: reduce)").matches;

for (const video of document.querySelectorAll("section video")) {
  const buttons = [...video.closest("section").querySelectorAll("button[data-toggle]")];
  const settings = { pause: prefersReducedMotion, slow: false, audio: false };
  let isVisible = false;

  const applySettings = () => {
    buttons.forEach((button) => button.setAttribute("aria-pressed", settings[button.dataset.toggle]));
    video.muted = !settings.audio;
    video.defaultPlaybackRate = video.playbackRate = settings.slow ? 0.25 : 1;
    if (settings.pause || !isVisible) video.pause();
    else video.play().catch(() => { video.controls = isVisible; });
  };
  const toggleSetting = (name) => {
    settings[name] = !settings[name];
    applySettings();
  };

  video.controls = false;
  video.addEventListener("click", () => video.controls || toggleSetting("pause"));
  buttons.forEach((button) => button.addEventListener("click", () => toggleSetting(button.dataset.toggle)));
  new IntersectionObserver((entries) => {
    isVisible = entries.at(-1).isIntersecting;
    applySettings();
  }, { threshold: 0.3 }).observe(video);
}

for (const indicator of document.querySelectorAll("[data-beats]")) {
  const video = indicator.previousElementSibling;
  const beatTimes = indicator.dataset.beats.split(" ").map(Number);
  const updateIndicator = (_, { mediaTime }) => {
    indicator.classList.toggle("active", beatTimes.some((time) => mediaTime > time - 0.02 && mediaTime < time + 0.1));
    video.requestVideoFrameCallback(updateIndicator);
  };
  video.requestVideoFrameCallback?.(updateIndicator);
}
