// The cards that a corpus adds to the view "Word": senses, shared contexts and occurrences.

import { callApi } from "./api.js";
import { createCard, createChips, createDeferred, createHtml, createLink, createNote, createRanking } from "./elements.js";

const MAX_COMPARED_NEIGHBORS = 6;

async function fetchSenses(model, word) {
  const createItem = ({ share, neighbors, example }) =>
    createHtml(
      "li",
      {},
      createChips(
        createHtml("strong", {}, `${Math.round(100 * share)}%`),
        neighbors.split(", ").filter(Boolean).map((neighbor) => createLink(neighbor)),
      ),
      createHtml("blockquote", { dir: "auto" }, example),
    );
  return [createHtml("ol", {}, (await callApi("senses", { model, word })).map(createItem))];
}

async function fetchOccurrences(model, word) {
  const createItem = ({ source, left, match, right }) =>
    createHtml(
      "li",
      {},
      createHtml("span", { dir: "auto" }, `${left} `, createHtml("mark", {}, match), ` ${right}`),
      createHtml("small", {}, source),
    );
  const occurrences = await callApi("occurrences", { model, word });
  if (!occurrences.length) return [createNote("It does not occur in this corpus.")];
  return [createHtml("ol", {}, occurrences.map(createItem))];
}

async function fetchSharedContexts(model, word, other) {
  const contexts = await callApi("contexts", { model, word, other });
  const matches = contexts.map(({ context, channel, contribution }) => [context, contribution, `(${channel})`]);
  return [createRanking(matches), createNote("Each score is that context's part of the similarity.")];
}

function createSharedContextsCard(model, word, neighbors) {
  const ranking = createHtml("div");
  const buttons = neighbors.slice(0, MAX_COMPARED_NEIGHBORS).map(([other]) => {
    const button = createHtml("button", { type: "button", dir: "auto" }, other);
    button.addEventListener("click", () => {
      for (const each of buttons) each.setAttribute("aria-pressed", each === button);
      ranking.replaceChildren(createDeferred("", "Comparing…", fetchSharedContexts(model, word, other)));
    });
    return button;
  });
  buttons[0].click();
  return createCard("Shared contexts", "contexts", createChips("With", buttons), ranking);
}

export function createEvidenceCards(model, { word, neighbors, is_phrase: isPhrase }) {
  const placeholder = "Reading the corpus…";
  const senses = createCard("Senses", "senses", createDeferred("", placeholder, fetchSenses(model, word)));
  const contexts = neighbors.length && !isPhrase ? createSharedContextsCard(model, word, neighbors) : null;
  return [
    createHtml("div", { class: "wide pair" }, senses, contexts),
    createCard("Occurrences", "wide occurrences", createDeferred("", placeholder, fetchOccurrences(model, word))),
  ];
}
