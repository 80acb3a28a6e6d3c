// The view "Matrix": the similarities of pasted lists.

import { callApi } from "./api.js";
import { createHeading, createHtml, createNote, createSpellingNote, createTable } from "./elements.js";

let downloadUrl;

function createHeatCell(score) {
  const scoreText = score?.toFixed(2).replace("-0.00", "0.00");
  const cell = createHtml("td", { class: score < 0 ? "heat negative" : "heat" }, scoreText);
  cell.style.setProperty("--share", Math.min(Math.abs(score), 1));
  return cell;
}

export async function renderMatrix({ model, rows, columns }) {
  if (!rows) return [];
  const matrix = await callApi("matrix", { model, rows, columns });
  const tableRows = matrix.rows.map((item, index) => [
    createHtml("th", { scope: "row" }, createHtml("bdi", {}, item)),
    ...matrix.scores[index].map(createHeatCell),
  ]);
  URL.revokeObjectURL(downloadUrl);
  downloadUrl = URL.createObjectURL(new Blob([matrix.csv], { type: "text/csv" }));
  return [
    createHeading("Similarity"),
    createTable("Similarities", ["Item", ...matrix.columns], tableRows),
    ...matrix.notes.map(createNote),
    createSpellingNote(matrix),
    createHtml("a", { class: "button", href: downloadUrl, download: "matrix.csv" }, "Download CSV"),
  ];
}
