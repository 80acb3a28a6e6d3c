// DOM elements that several views share. Words become text nodes only, never markup.

import { buildFragment } from "./routing.js";

function populateNode(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

export const createHtml = (tag, attributes = {}, ...children) =>
  populateNode(document.createElement(tag), attributes, children);

export const createSvg = (tag, attributes = {}, ...children) =>
  populateNode(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const createLink = (label, changes = { word: label }) =>
  createHtml("a", { href: buildFragment(changes), dir: "auto" }, label);

export const createChips = (label, links) => createHtml("p", { class: "chips" }, label, links);

export const createNote = (text) => createHtml("p", { class: "note" }, text);

export const createHeading = (text, ...children) =>
  createHtml("h2", {}, createHtml("bdi", {}, text), ...children);

export const createCard = (title, className, ...children) =>
  createHtml("section", { class: `card ${className}` }, createHtml("h3", {}, title), ...children);

export function createAlert({ message, corrections = [] }) {
  const links = corrections.map(({ label, changes }) => createLink(label, changes));
  return createHtml(
    "div",
    { class: "problem", role: "alert" },
    createHtml("p", {}, message),
    links.length ? createChips("Did you mean", links) : null,
  );
}

export function createSpellingNote({ spelling }) {
  return spelling ? createNote("These vectors blend in spelling, so shared letters raise similarity.") : null;
}

// One notation serves the whole list: the fewest decimals that round no score to zero, or exponents.
export function chooseScoreFormat(scores) {
  const digits = [3, 4, 5].find((count) => scores.every((score) => !score || Number(score.toFixed(count))));
  return (score) => (digits ? score.toFixed(digits) : score.toExponential(1));
}

// A bar's full length is a score of 1.
export function createRanking(matches) {
  if (!matches.length) return createNote("None found.");
  const formatScore = chooseScoreFormat(matches.map(([, score]) => score));
  const createItem = ([word, score, annotation]) => {
    const bar = createHtml("span", { class: "bar", "aria-hidden": true });
    bar.style.setProperty("--share", Math.min(Math.max(score, 0), 1));
    const scoreText = createHtml("span", { class: "score" }, formatScore(score));
    const label = [createLink(word, { word, view: "word" }), annotation && createHtml("small", {}, ` ${annotation}`)];
    return createHtml("li", {}, createHtml("span", {}, label), bar, scoreText);
  };
  return createHtml("ol", { class: "ranking" }, matches.map(createItem));
}

export function createTable(label, columnNames, rows) {
  const headers = columnNames.map((name) => createHtml("th", { scope: "col" }, createHtml("bdi", {}, name)));
  const head = createHtml("thead", {}, createHtml("tr", {}, headers));
  const body = createHtml("tbody", {}, rows.map((cells) => createHtml("tr", {}, cells)));
  const attributes = { class: "scroll", role: "region", "aria-label": label, tabindex: 0 };
  return createHtml("div", attributes, createHtml("table", {}, head, body));
}

// Shows a placeholder until `content`, a promise of elements, settles.
export function createDeferred(className, placeholder, content) {
  const container = createHtml("div", { class: className }, createNote(placeholder));
  container.loaded = content.then(
    (children) => container.replaceChildren(...children),
    (error) => container.replaceChildren(createNote(error.message)),
  );
  container.dataset.deferred = "";
  return container;
}
