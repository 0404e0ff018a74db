// The tabs, the theme and the keyboard.

const views = [
  { name: "matrix", title: "Matrix", show: matrixView, exists: report.matrix != null },
  { name: "results", title: report.command === "audit" ? "Findings" : "Results", show: resultsView, count: worstFirst.length },
  { name: "clauses", title: "Clauses", show: clausesView, count: report.clauses.length },
  { name: "graphs", title: report.graphs.some(hasCoverage) ? "Coverage" : "Graphs", show: graphsView, count: report.graphs.length },
  { name: "notes", title: "Notes", show: notesView, count: report.notes.length },
].filter(view => view.exists || view.count > 0);

const tabs = views.map(({ name, title, count }) => el("a", { href: link({ view: name }) }, title, count && el("small", {}, number(count))));

/** The list that the arrow keys move in, if the view has one. */
let activeList;

function showView() {
  const current = Math.max(0, views.findIndex(view => view.name === route().view));
  tabs.forEach((tab, place) => tab.setAttribute("aria-current", place === current));
  activeList = (views[current]?.show ?? notesView)(document.querySelector("main"));
  if (document.activeElement === document.body) activeList?.node.focus({ preventScroll: true });
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

/** Says whether the key was for the page. */
function pressed({ key, target }) {
  const search = document.querySelector("input[type=search]");
  const isTyping = target.matches("input, select");
  const arrows = target.closest("article, select") ? {} : { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 };
  const step = arrows[key] ?? (isTyping ? null : { j: 1, k: -1, ...target === activeList?.node && { End: Infinity, Home: -Infinity } }[key]);
  if (step && activeList) activeList.select(activeList.selected + step);
  else if (target === search && key === "Enter") activeList?.node.focus();
  else if (target === search && key === "Escape" && search.value === "") search.blur();
  else if (isTyping) return false;
  else if (key === "/") search?.focus();
  else if (key === "t") switchTheme();
  else if (tabs[key - 1]) tabs[key - 1].click();
  else return false;
  return true;
}

const hint = (keys, meaning) => [keys.map(key => [el("kbd", {}, key), " "]), meaning, "\u2003"];
document.querySelector("header").append(
  el("button.control", { onclick: switchTheme, title: "Switch between light and dark (t)" }, "◐ Theme"),
  el("nav", { "aria-label": "Views" }, tabs),
  el("p.keys", {}, views.length > 1 && hint([`1–${views.length}`], "views"), hint(["/"], "search"), hint(["↑", "↓"], "move")),
);
addEventListener("keydown", event => {
  if (!(event.ctrlKey || event.metaKey || event.altKey) && pressed(event)) event.preventDefault();
});
addEventListener("hashchange", showView);
showView();
