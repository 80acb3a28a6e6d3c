// The view "Search": the documents of an index that match a query, or resemble a document.

import { callApi } from "./api.js";
import { chooseScoreFormat, createHeading, createHtml, createLink, createNote } from "./elements.js";

export async function renderSearch({ model, query, like, summary }) {
  if (summary.documents == null) return [createNote(`“${model}” is not a document index. Choose one that is.`)];
  if (!query && !like) return [createNote(`${summary.documents.toLocaleString()} documents.`)];
  const results = await (query ? callApi("search", { model, query }) : callApi("similar", { model, id: like }));
  const formatScore = chooseScoreFormat(results.map(({ score }) => score));
  const createItem = ({ id, score, text }) =>
    createHtml(
      "li",
      { class: "card" },
      createHtml("h3", {}, createHtml("bdi", {}, id), createHtml("span", { class: "score" }, formatScore(score))),
      createHtml("p", { dir: "auto" }, text),
      createLink("Similar documents", { query: "", like: id }),
    );
  return [
    createHeading(query || `Documents like ${like}`),
    results.length ? createHtml("ol", { class: "documents" }, results.map(createItem)) : createNote("No document matches."),
  ];
}
