// The page's controls: a dial per section, the shuffle lever, bridge indicators and the command line.

const getElement = (id) => document.getElementById(id);
const cloneTemplate = (id) => getElement(id).content.firstElementChild.cloneNode(true);
const getTakeHue = (take) => (186 + 137.5 * take) % 360;
const formatTime = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

const manifest = JSON.parse(getElement("manifest").textContent);
const video = document.querySelector("video");
const availableTakes = manifest.sections.map((section) => Object.keys(section.takes).map(Number));
// The URL fragment stores the combination, so that it survives a reload or a bookmark.
const savedChoice = location.hash.slice(1).split(",").map((number) => number - 1);
const choice = availableTakes.map((takes, section) => (takes.includes(savedChoice[section]) ? savedChoice[section] : takes[0]));
const player = new Player(video, manifest, choice);
const slots = manifest.sections.map(addSlot);
let saveTimerId;

function addSlot({ start, takes }, section) {
  const element = getElement("slots").appendChild(cloneTemplate("slot"));
  const [indicator, seekButton, dialElement, progress, pendingNote] = element.children;
  const available = availableTakes[section];
  seekButton.firstChild.textContent = section + 1;
  seekButton.lastChild.textContent = formatTime(start);
  seekButton.setAttribute("aria-label", (seekButton.title = `Play from section ${section + 1}`));
  seekButton.addEventListener("click", () => playFromSection(section));
  dialElement.setAttribute("aria-label", `Take for section ${section + 1}`);
  dialElement.setAttribute("aria-valuemin", available[0] + 1);
  dialElement.setAttribute("aria-valuemax", available.at(-1) + 1);
  const items = available.map((take) => createDialItem(take, takes[take].waveform));
  const dial = new Dial(dialElement, items, available.indexOf(choice[section]), (index) => {
    choice[section] = available[index];
    handleChoiceChange();
  });
  return { element, indicator, dial, progress, pendingNote };
}

function createDialItem(take, waveform) {
  const item = cloneTemplate("dial-item");
  item.style.setProperty("--hue", getTakeHue(take));
  item.querySelector("b").textContent = take + 1;
  item.querySelector("span").textContent = manifest.takes[take];
  const bars = waveform.map((height, index) => `M${3 * index + 1.5} ${-height - 0.5}v${2 * height + 1}`);
  item.querySelector("path").setAttribute("d", bars.join(""));
  return item;
}

function handleChoiceChange() {
  renderChoice();
  // While paused, segments that are already buffered can still be replaced.
  const segments = player.upcomingSegments;
  if (video.paused && segments.some(({ section, take }) => take !== choice[section])) player.seekToSection(segments[0].section);
  player.requestUpdate();
  clearTimeout(saveTimerId); // Browsers rate-limit history updates.
  saveTimerId = setTimeout(() => history.replaceState(null, "", `#${formatChoice()}`), 300);
}

function formatChoice() {
  return choice.map((take) => take + 1).join(",");
}

function renderChoice() {
  getElement("command").textContent = `${manifest.command} --choose ${formatChoice()} -o chosen.mp4`;
  slots.forEach(({ element, indicator, dial }, section) => {
    const take = choice[section];
    element.style.setProperty("--hue", getTakeHue(take));
    dial.element.setAttribute("aria-valuenow", take + 1);
    dial.element.setAttribute("aria-valuetext", (dial.element.title = `Take ${take + 1}: ${manifest.takes[take]}`));
    const { confidence, isHardCut } = manifest.sections[section].takes[take].transitions[choice[section - 1]] ?? {};
    indicator.hidden = confidence === undefined;
    indicator.dataset.grade = isHardCut || confidence < 0.4 ? "poor" : confidence < 0.7 ? "fair" : "good";
    indicator.setAttribute("aria-label", (indicator.title = isHardCut ? "Hard cut" : `Bridge, confidence ${confidence}`));
  });
}

// Returns the current section, its take and the fraction played. A transition is half in each section.
function getPlaybackPosition({ section, take, index, fromTake, start, end }) {
  const sumDurations = (segments) => segments.reduce((sum, { sampleCount }) => sum + sampleCount, 0) / manifest.sampleRate;
  const elapsedS = Math.max(video.currentTime - start, 0);
  if (index < 0) {
    const isFirstHalf = elapsedS < (end - start) / 2;
    return isFirstHalf ? { section: section - 1, take: fromTake, fraction: 1 } : { section, take, fraction: 0 };
  }
  const { body } = manifest.sections[section].takes[take];
  return { section, take, fraction: (sumDurations(body.slice(0, index)) + elapsedS) / sumDurations(body) };
}

function renderPlaybackPosition() {
  const segments = player.upcomingSegments;
  if (!segments.length) return;
  const current = getPlaybackPosition(segments[0]);
  const [label, text] = [getElement("now-playing"), `Section ${current.section + 1} · ${manifest.takes[current.take]}`];
  if (label.textContent !== text) {
    label.textContent = text;
    label.style.setProperty("--hue", getTakeHue(current.take));
    if (!getElement("slots").matches(":hover, :has(:focus-visible)")) scrollToCenter(slots[current.section].element);
  }
  slots.forEach(({ element, progress, pendingNote }, section) => {
    element.classList.toggle("active", section === current.section);
    progress.firstChild.style.scale = `${section === current.section ? current.fraction : +(section < current.section)} 1`;
    const committed = section === current.section ? current : segments.find((segment) => segment.section === section);
    const note = committed && committed.take !== choice[section] ? "Next time round" : "";
    if (pendingNote.textContent !== note) pendingNote.textContent = note;
  });
}

function scrollToCenter({ offsetLeft, offsetWidth, parentElement }) {
  parentElement.scrollTo({ left: offsetLeft - (parentElement.clientWidth - offsetWidth) / 2 });
}

function startPlayback() {
  video.play().catch(() => {}); // pause() may interrupt it; the player reports actual errors.
}

function togglePlayback() {
  if (video.paused) startPlayback();
  else video.pause();
}

function playFromSection(section) {
  player.seekToSection(section, true);
  startPlayback();
}

function shuffleTakes() {
  const sampleIndices = () => availableTakes.map((takes) => Math.floor(Math.random() * takes.length));
  let indices = sampleIndices();
  const isUnchanged = () => indices.every((index, section) => availableTakes[section][index] === choice[section]);
  while (isUnchanged() && availableTakes.some((takes) => takes.length > 1)) indices = sampleIndices();
  slots.forEach(({ dial }, section) => {
    dial.selectItem(indices[section], Math.ceil(6 / availableTakes[section].length), 700 + (900 * section) / slots.length);
  });
  const lever = getElement("lever");
  lever.animate({ "--travel": [lever.style.getPropertyValue("--travel") || 0, 1, 0], offset: [0, 0.3] }, {
    duration: reducedMotion.matches ? 0 : 600, easing: "ease-in-out",
  });
}

function addLeverListeners(lever) {
  let dragStartY = null;
  lever.addEventListener("click", shuffleTakes);
  lever.addEventListener("pointerdown", (event) => {
    lever.setPointerCapture(event.pointerId);
    dragStartY = event.clientY;
  });
  lever.addEventListener("pointermove", ({ clientY }) => {
    if (dragStartY !== null) lever.style.setProperty("--travel", Math.min(Math.max((clientY - dragStartY) / 100, 0), 1));
  });
  lever.addEventListener("lostpointercapture", () => {
    dragStartY = null;
    setTimeout(() => lever.style.removeProperty("--travel"));
  });
}

function handleKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("button") && [" ", "Enter"].includes(event.key)) return;
  const section = slots.findIndex(({ element }) => element.contains(event.target));
  const dial = slots[section]?.dial;
  const itemIndex = availableTakes[section]?.indexOf(parseInt(event.key) - 1) ?? -1;
  const action = {
    " ": togglePlayback,
    s: shuffleTakes,
    S: shuffleTakes,
    ArrowLeft: () => slots.at(Math.max(section, 0) - 1).dial.element.focus(),
    ArrowRight: () => slots[(section + 1) % slots.length].dial.element.focus(),
    ArrowUp: dial && (() => dial.rotateBy(-1)),
    ArrowDown: dial && (() => dial.rotateBy(1)),
    Enter: dial && (() => playFromSection(section)),
  }[event.key] ?? (itemIndex >= 0 && (() => dial.selectItem(itemIndex)));
  if (!action) return;
  event.preventDefault();
  action();
}

async function copyCommand() {
  getSelection().selectAllChildren(getElement("command"));
  const text = getElement("command").textContent;
  // The Clipboard API is unavailable over plain HTTP; the text then stays selected for the user to copy.
  const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  getElement("copy").textContent = isCopied ? "Copied" : "Selected";
  setTimeout(() => (getElement("copy").textContent = "Copy"), 1500);
}

for (const type of ["play", "pause"]) {
  video.addEventListener(type, () => {
    document.body.classList.toggle("playing", !video.paused);
    getElement("play").setAttribute("aria-label", video.paused ? "Play" : "Pause");
  });
}
video.addEventListener("click", togglePlayback);
getElement("play").addEventListener("click", togglePlayback);
getElement("copy").addEventListener("click", copyCommand);
document.addEventListener("keydown", handleKeyDown);
addLeverListeners(getElement("lever"));
renderChoice();
setInterval(renderPlaybackPosition, 50);
player.runBufferLoop().catch(({ message }) => Object.assign(getElement("error"), { hidden: false, textContent: message }));
