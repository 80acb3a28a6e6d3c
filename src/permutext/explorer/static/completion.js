// A combobox: arrow keys select an option, Enter accepts it, and Escape closes the list.

import { createHtml } from "./elements.js";

export function attachCompletion(input, list, fetchCompletions) {
  let selectedIndex = -1;
  let latestRequestId = 0;

  function selectOption(index) {
    selectedIndex = index;
    [...list.children].forEach((option, other) => option.setAttribute("aria-selected", other === index));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[index].id);
  }

  function showOptions(words) {
    const createOption = (word, index) =>
      createHtml("li", { id: `option-${index}`, role: "option", dir: "auto" }, word);
    list.replaceChildren(...words.map(createOption));
    list.hidden = !words.length;
    input.setAttribute("aria-expanded", !list.hidden);
    selectOption(-1);
  }

  function closeList() {
    latestRequestId += 1;
    showOptions([]);
  }

  input.addEventListener("input", async () => {
    const requestId = ++latestRequestId;
    selectOption(-1);
    const prefix = input.value.trim();
    const words = prefix ? await fetchCompletions(prefix).catch(() => []) : [];
    if (requestId === latestRequestId) showOptions(words);
  });

  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const stateCount = list.children.length + 1; // Each option, and no selection.
    if (step) {
      event.preventDefault();
      selectOption(((selectedIndex + 1 + step + stateCount) % stateCount) - 1);
    } else if (event.key === "Enter" && selectedIndex >= 0) {
      input.value = list.children[selectedIndex].textContent;
    } else if (event.key === "Escape") {
      closeList();
    }
  });

  list.addEventListener("mousedown", (event) => event.preventDefault()); // Keeps the input focused.
  list.addEventListener("click", ({ target }) => {
    if (target === list) return;
    input.value = target.textContent;
    input.form.requestSubmit();
  });
  input.addEventListener("blur", closeList);
  input.form.addEventListener("submit", closeList);
}
