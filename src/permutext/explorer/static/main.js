// Keeps the forms and the result synchronized with the URL fragment.

import { ApiError, callApi } from "./api.js";
import { renderComparison } from "./comparison_view.js";
import { attachCompletion } from "./completion.js";
import { createAlert, createHtml } from "./elements.js";
import { renderMatrix } from "./matrix_view.js";
import { buildFragment, readFragment } from "./routing.js";
import { renderSearch } from "./search_view.js";
import { renderFill, renderWord } from "./word_views.js";

// Each view's form, and the function that turns the page's state into the elements of its result.
const VIEWS = {
  word: { formId: "word-form", render: renderWord },
  fill: { formId: "fill-form", render: renderFill },
  matrix: { formId: "matrix-form", render: renderMatrix },
  compare: { formId: "word-form", render: renderComparison },
  search: { formId: "search-form", render: renderSearch },
};

const getElement = (id) => document.getElementById(id);
const getFormId = () => VIEWS[getState().view].formId;

let models = [];
let pastedLists = {}; // Too long for a URL.
let latestRenderId = 0;
let isRendering = false;

function getState() {
  const { view, model = models[0].name, ...fields } = readFragment();
  const summary = models.find(({ name }) => name === model);
  const defaultView = summary?.documents == null ? "word" : "search";
  return { ...fields, ...pastedLists, view: Object.hasOwn(VIEWS, view) ? view : defaultView, model, summary, models };
}

function updateControls(state) {
  const { view, model, word } = state;
  for (const form of document.forms) form.hidden = form.id !== getFormId();
  for (const tab of document.querySelectorAll("nav a")) {
    tab.href = buildFragment({ view: tab.dataset.view });
    tab.setAttribute("aria-current", tab.dataset.view === view && "page");
  }
  getElement("chooser").classList.toggle("idle", view === "compare");
  getElement("model").value = model;
  for (const input of document.querySelectorAll("form input")) input.value = state[input.name] ?? "";
  document.title = word && getFormId() === "word-form" ? `${word} · permutext` : "permutext";
}

async function renderView(state) {
  if (!state.summary && state.view !== "compare") {
    const corrections = models.map(({ name }) => ({ label: name, changes: { model: name } }));
    throw new ApiError({ error: `The model “${state.model}” is not loaded.`, corrections });
  }
  return VIEWS[state.view].render(state);
}

async function renderPage() {
  const state = getState();
  const renderId = ++latestRenderId;
  const savedScrollY = history.state?.scrollY;
  const result = getElement("result");
  isRendering = true;
  updateControls(state);
  result.setAttribute("aria-busy", true);
  getElement("status").textContent = "Working…";
  const content = await renderView(state).catch((error) => [createAlert(error)]);
  if (renderId !== latestRenderId) return;
  const followedLink = result.contains(document.activeElement);
  result.replaceChildren(...content.filter(Boolean));
  result.setAttribute("aria-busy", false);
  const title = result.querySelector("h2");
  getElement("status").textContent = title ? `Showing ${title.textContent}` : "";
  if (followedLink) result.focus({ preventScroll: true });
  if (savedScrollY != null) {
    // The page reaches its full height only when its deferred cards have loaded.
    await Promise.all([...result.querySelectorAll("[data-deferred]")].map(({ loaded }) => loaded));
    if (renderId !== latestRenderId) return;
    scrollTo(0, savedScrollY);
  } else if (followedLink) {
    scrollTo(0, 0);
  }
  isRendering = false;
}

function saveScrollPosition() {
  if (!isRendering) history.replaceState({ scrollY }, "");
}

function navigateTo(changes) {
  history.pushState(null, "", buildFragment(changes));
  renderPage();
}

function submitForm(form, changes = {}) {
  const fields = Object.fromEntries([...new FormData(form)].map(([name, text]) => [name, text.trim()]));
  const hasPastedLists = form.id === VIEWS.matrix.formId;
  if (hasPastedLists) pastedLists = fields;
  const { model, view } = getState();
  navigateTo({ ...(hasPastedLists ? {} : fields), model, view, ...changes });
}

try {
  models = await callApi("models");
  history.scrollRestoration = "manual";
  getElement("model").append(...models.map(({ name }) => createHtml("option", { value: name }, name)));
  getElement("model").addEventListener("change", ({ target }) =>
    submitForm(getElement(getFormId()), { model: target.value }),
  );
  document.querySelector("[data-view=compare]").hidden = models.length < 2;
  document.querySelector("[data-view=search]").hidden = models.every(({ documents }) => documents == null);
  attachCompletion(getElement("word"), getElement("completions"), (prefix) =>
    callApi("complete", { model: getState().model, prefix }),
  );
  addEventListener("submit", (event) => {
    event.preventDefault();
    submitForm(event.target);
  });
  for (const type of ["scrollend", "click"]) addEventListener(type, saveScrollPosition);
  addEventListener("popstate", renderPage); // Following a link to a fragment fires it too.
  await renderPage();
} catch (error) {
  getElement("result").replaceChildren(createAlert(error));
}
