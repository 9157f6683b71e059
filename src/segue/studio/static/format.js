// Number and text utilities.

export const clamp = (value, minimum, maximum) => Math.min(Math.max(value, minimum), maximum);

export const capitalize = (text) => text[0].toUpperCase() + text.slice(1);

export const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

// Returns `m:ss`, followed by `decimals` decimal places.
export function formatTime(seconds, decimals = 2) {
  const rounded = Math.round(seconds * 10 ** decimals) / 10 ** decimals;
  const secondsText = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${Math.floor(rounded / 60)}:${secondsText}`;
}

export const formatSpan = ([start, end]) => `${formatTime(start)} – ${formatTime(end)}`;
