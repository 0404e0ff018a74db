// The matrix, the clauses, the state graphs and the notes.

function sheet(main, ...parts) {
  fill(main, el("div.pane", {}, el("div.sheet", {}, parts)));
}

function matrixView(main) {
  const { row_party, column_party, rows, columns } = report.matrix;
  const cell = (row, column, { outcome }) => {
    if (outcome == null) return el("div.cell.skipped", {}, el("strong", {}, "not run"));
    const counts = tally(report.results.filter(entry => isInCell(entry, row, column)));
    const text = counts.map(([kind, count]) => `${number(count)} ${kind}`).join(", ");
    const attributes = { href: link({ view: "results", row, column }), "aria-label": `${row} with ${column}: ${text}` };
    return el(`a.cell.${outcome}`, attributes, el("strong", {}, `${SIGNS[outcome]} ${outcome}`), el("small", {}, text), bar(counts));
  };
  const head = el("tr", {}, el("th.corner", {}, `${row_party} ↓  ${column_party} →`), columns.map(name => el("th", { scope: "col" }, name)));
  const body = rows.map((row, y) => el("tr", {}, el("th", { scope: "row" }, row), columns.map((column, x) => el("td", { style: `width:${100 / columns.length}%` }, cell(row, column, cells[y][x])))));
  const problems = grouped(worstFirst.filter(index => severity(index) <= OUTCOMES.indexOf("warning")));
  const problem = ([index, count]) => {
    const { outcome, name, message, clause } = report.results[index];
    return el("a", { href: link({ view: "results", result: index }) },
      sign(outcome), el("div", {}, message, el("p.soft", {}, [clause, name].filter(Boolean).join(" · "))), el("span.soft", {}, counted(count, "run")));
  };
  sheet(main,
    el("h2", {}, "Interoperability matrix"),
    el("div.matrix.card", {}, el("table", {}, head, body)),
    problems.length > 0 && section("What went wrong", el("div.problems.card", {}, paged(problems, problem))));
}

function clausesView(main) {
  const missingGuarantees = new Map(Object.entries(report.undecided_clauses ?? {}));
  const skippedWord = missingGuarantees.size > 0 ? "not exercised or undecided" : "not exercised";
  const word = outcome => ({ pass: "passed", fail: "failed", skipped: skippedWord })[outcome] ?? outcome;
  const formatOutcome = ({ name, outcome }) => outcome !== "skipped" ? word(outcome) : missingGuarantees.has(name) ? "undecided" : "not exercised";
  const texts = new Map(Object.entries(report.clause_texts ?? {})), textOf = name => texts.get(name) ?? "";
  const citing = new Map();
  for (const [index] of grouped(worstFirst)) {
    const entry = report.results[index];
    (citing.get(entry.clause) ?? citing.set(entry.clause, []).get(entry.clause)).push(entry);
  }
  const rank = ({ outcome }) => OUTCOMES.indexOf(outcome);
  const clauses = report.clauses.toSorted((one, other) => rank(one) - rank(other) || one.name.localeCompare(other.name, "en", { numeric: true }));
  const cellsOf = ({ name, outcome }) => {
    const [first, ...others] = citing.get(name) ?? [];
    const text = first && (first.message || first.name) + (others.length > 0 ? ` (and ${counted(others.length, "other")})` : "");
    return [badge(outcome, formatOutcome({ name, outcome })), el("code", {}, name), [el("p", {}, textOf(name)), first && el("a", { href: link({ view: "results", clause: name }) }, text)]];
  };
  const chips = el("div.chips", {}), body = el("div.clauses", {});
  const refresh = () => {
    const { q, outcome } = route(), matches = matcher(q);
    const found = clauses.filter(clause => matches(() => `${clause.name} ${textOf(clause.name)}`.toLowerCase()));
    const kept = found.filter(clause => outcome == null || clause.outcome === outcome);
    outcomeChips(chips, found, refresh, word);
    fill(body, kept.length > 0 ? table(["Outcome", "Clause", "What it asks, and what broke it"], kept, cellsOf) : el("p.empty", {}, "No clause matches."));
  };
  sheet(main, el("div.toolbar", {}, el("h2", {}, "Clauses of the standard"), chips, searchBox("Search clauses", refresh)), bar(tally(clauses)), body);
  refresh();
}

const hasCoverage = graph => graph.edges.some(edge => edge.covered != null);

function coverage({ edges }) {
  const count = covered => edges.filter(edge => edge.covered === covered).length;
  return [["covered", count(true)], ["uncovered", count(false)]];
}

function graphRow(index) {
  const graph = report.graphs[index], counts = coverage(graph);
  const size = `${counted(graph.states.length, "state")}, ${counted(graph.edges.length, "transition")}`;
  return [
    el("div", {}, el("p.name", {}, graph.name), hasCoverage(graph) ? bar(counts) : el("p.soft", {}, size)),
    hasCoverage(graph) && el("span.soft", {}, `${counts[0][1]}/${counts[0][1] + counts[1][1]}`),
  ];
}

function showGraph(pane, index) {
  const graph = report.graphs[index], [[, taken], [, missed]] = coverage(graph);
  const drawing = el("div.drawing.card", { tabindex: 0 });
  // The only markup that is not built here: iopkit drew it, and escaped its labels.
  drawing.innerHTML = drawings[index] ?? '<p class="empty">This graph is too large to draw.</p>';
  const onclick = ({ target }) => fill(target, drawing.classList.toggle("actual") ? "Fit to width" : "Actual size");
  const zoom = el("button.control", { onclick }, "Actual size");
  const cellsOf = ({ source, target, label, covered }) => [
    ...hasCoverage(graph) ? [covered != null && badge(covered ? "covered" : "uncovered", covered ? "taken" : "not taken")] : [],
    graph.states[source], el("code", {}, label), graph.states[target],
  ];
  const edges = graph.edges.toSorted((one, other) => one.covered - other.covered);
  fill(pane,
    el("div.toolbar", {}, el("h2", {}, graph.name), hasCoverage(graph) && [badge("covered", `✓ ${taken} taken`), badge("uncovered", `○ ${missed} not taken`)], zoom),
    drawing,
    section("Transitions", table([...hasCoverage(graph) ? ["Coverage"] : [], "From", "Label", "To"], edges, cellsOf)));
  zoom.hidden = !(drawing.querySelector("svg")?.getAttribute("width") > drawing.clientWidth);
  pane.scrollTop = 0;
}

function graphsView(main) {
  const pane = el("article.pane", {});
  const list = new List("State graphs", graphRow, index => {
    amend({ graph: index });
    if (index != null) showGraph(pane, index);
    else fill(pane, el("p.empty", {}, "No graph matches."));
  });
  const refresh = () => {
    const { q, graph } = route(), matches = matcher(q);
    const text = ({ name, states, edges }) => [name, states, edges.map(edge => edge.label)].flat().join("\n").toLowerCase();
    const found = [...report.graphs.keys()].filter(index => matches(() => text(report.graphs[index])));
    list.show(found, found.indexOf(Number(graph)));
  };
  const filters = el("div.filters", {}, searchBox("Search graphs, states and labels", refresh));
  fill(main, el("div.split", {}, el("div.side", {}, filters, list.node), pane));
  refresh();
  return list;
}

function notesView(main) {
  const body = report.notes.length > 0 ? paged(report.notes, note => el("p", {}, note)) : el("p.soft", {}, "There is nothing more to report.");
  sheet(main, el("h2", {}, "Notes"), el("div.notes.card", {}, body));
}
