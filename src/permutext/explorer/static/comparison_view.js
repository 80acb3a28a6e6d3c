// The view "Side by side": a word's neighbours in every model, or the words that changed most.

import { callApi } from "./api.js";
import { createChips, createHeading, createHtml, createLink, createNote, createTable } from "./elements.js";

async function renderChanges(models) {
  const { changes, note, examples } = await callApi("changes");
  if (!changes) {
    const links = examples.map((example) => createLink(example));
    return [
      createHeading(`Neighbours in ${models.length} models`),
      createChips("Look up a word, or try", links),
      createNote(note),
    ];
  }
  const createNeighborsCell = (model, words) =>
    createHtml("td", {}, createHtml("small", {}, model), createHtml("bdi", {}, words));
  const rows = changes.map((row) => [
    createHtml("th", { scope: "row" }, createLink(row.word)),
    createHtml("td", { class: "score" }, row.change.toFixed(1)),
    createNeighborsCell(row.from, row.was_near),
    createNeighborsCell(row.to, row.is_near),
  ]);
  const table = createTable("Changed words", ["Word", "Change", "Was near", "Is near"], rows);
  return [
    createHeading("Words whose use changed most"),
    createNote(note),
    createHtml("div", { class: "changes" }, table),
  ];
}

export async function renderComparison({ word, models }) {
  if (!word) return renderChanges(models);
  const comparison = await callApi("compare", { word });
  const createCell = (neighbor, rank) =>
    createHtml("td", {}, neighbor != null ? createLink(neighbor) : rank ? "" : createNote("no vector"));
  const rows = comparison.rows.map((row, rank) => row.map((neighbor) => createCell(neighbor, rank)));
  return [
    createHeading(word),
    createTable("Neighbours in each model", comparison.models, rows),
    createHtml("p", {}, createLink("Overview", { word: "" })),
  ];
}
