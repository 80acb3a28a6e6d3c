// The views "Word" and "Fill a gap".

import { callApi } from "./api.js";
import {
  createCard,
  createChips,
  createDeferred,
  createHeading,
  createHtml,
  createLink,
  createNote,
  createRanking,
  createSpellingNote,
  createSvg,
} from "./elements.js";
import { createEvidenceCards } from "./evidence_cards.js";
import { buildFragment } from "./routing.js";

function createMap({ frame, markers }) {
  const createMarker = ([word, label, [[x, y], [labelX, labelY], [endX, endY]]], index) =>
    createSvg(
      "a",
      { href: buildFragment({ word }), class: index ? "" : "focus", tabindex: -1 },
      createSvg("line", { x1: x, y1: y, x2: endX, y2: endY }),
      createSvg("circle", { cx: x, cy: y, r: index ? 4 : 6 }),
      createSvg("text", { x: labelX, y: labelY }, label),
    );
  const description = `A map of ${markers[0][0]} and the neighbours listed`;
  const attributes = { viewBox: `0 0 ${frame.join(" ")}`, role: "img", "aria-label": description };
  return createSvg("svg", attributes, markers.map(createMarker));
}

async function fetchOrderCards(model, word) {
  const { before, after } = await callApi("order", { model, word });
  return [
    createCard("Before it", "before", createRanking(before)),
    createCard("After it", "after", createRanking(after)),
  ];
}

export async function renderWord({ model, word, summary }) {
  if (!word) {
    const size = `${summary.words.toLocaleString()} words in ${summary.dimensions.toLocaleString()} dimensions.`;
    return [createChips("Try", summary.examples.map((example) => createLink(example))), createNote(size)];
  }
  const resultWidth = document.getElementById("result").clientWidth;
  const entry = await callApi("word", { model, word, width: resultWidth - (resultWidth > 760 ? 350 : 34) });
  const count = entry.count == null ? null : createHtml("small", {}, ` seen ${entry.count.toLocaleString()}×`);
  const neighborCards = entry.map && [
    createCard("Neighbours", "neighbors", createRanking(entry.neighbors)),
    createCard("Map", "map", createMap(entry.map), createNote("Similar words lie close, as far as a plane allows.")),
  ];
  const orderCards = createDeferred("wide pair", "Decoding word order…", fetchOrderCards(model, entry.word));
  const evidenceCards = summary.has_corpus ? createEvidenceCards(model, entry) : null;
  return [
    createHeading(entry.word, count),
    entry.note && createNote(entry.note),
    createHtml("div", { class: "overview" }, neighborCards, orderCards, evidenceCards),
    createSpellingNote(entry),
  ];
}

export async function renderFill({ model, phrase }) {
  if (!phrase) return [];
  const matches = await callApi("fill", { model, phrase });
  return [createHeading(phrase), createCard("Words that fit", "fits", createRanking(matches))];
}
