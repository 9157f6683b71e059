// The ordered list of takes that join, slots and learn share. A take is `{ file: assetId, span }`.

import { createThumbnail } from "../asset-list.js";
import { createButton, createElement, createIconButton, setChildrenKeepingFocus } from "../dom.js";
import { formatSpan } from "../format.js";
import { store } from "../store.js";

// Returns the takes of a draft's value whose assets have not been removed.
export const getExistingTakes = ({ takes }) => takes.filter((take) => store.getAsset(take.file));

// With `onSelect(index)`, rows are selectable. `createSeparator(index)` returns the row between two takes.
export function createTakeList(draft, { onSelect, createSeparator } = {}) {
  const list = createElement("ol.item-list.takes");
  const createRows = (take, index, takes) => {
    const asset = store.getAsset(take.file);
    const spanText = formatSpan(take.span ?? [0, asset.media_info.duration]);
    const label = [createThumbnail(asset), createElement("b", {}, asset.name), createElement("small", {}, spanText)];
    const properties = { className: "asset", "data-key": `take-${index}`, "aria-pressed": index === (draft.value.current ?? 0) };
    const otherTakes = takes.toSpliced(index, 1);
    const moveUp = () => draft.set({ takes: otherTakes.toSpliced(index - 1, 0, take), current: index - 1 });
    return [
      createElement("li", {}, onSelect ? createButton(label, () => onSelect(index), properties) : createElement(".asset", {}, label),
        index > 0 && createIconButton("↑", `Move ${asset.name} up`, moveUp),
        createIconButton("×", `Leave out ${asset.name}`, () => draft.set({ takes: otherTakes, current: 0 }))),
      index < takes.length - 1 && createSeparator?.(index),
    ];
  };
  const renderTakes = () => setChildrenKeepingFocus(list, getExistingTakes(draft.value).map(createRows));
  draft.subscribe(renderTakes);
  return { element: [list, createElement("p.muted", {}, "Click a file to add it.")], renderTakes };
}
