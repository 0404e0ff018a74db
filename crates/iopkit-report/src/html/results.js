// The list of results, with its search and filters.

/** The index of the result that shows this one in full. */
const shownBy = index => report.results[report.results[index].same_as] ? report.results[index].same_as : index;
const severity = index => OUTCOMES.indexOf(report.results[index].outcome);
const byWeight = (one, other) => severity(one) - severity(other) || shownBy(one) - shownBy(other);
const worstFirst = [...report.results.keys()].filter(index => isCounted[index]).sort(byWeight);

/** For each result, the others that it stands for. */
const repeats = new Map();
report.results.forEach((entry, index) => {
  const shown = shownBy(index);
  if (shown !== index) (repeats.get(shown) ?? repeats.set(shown, []).get(shown)).push(entry);
});

const searchTexts = [];
const textOf = index => searchTexts[index] ??= searchText(index);

function searchText(index) {
  const { name, message, rule, party, clause, cell, details, chart, locations } = report.results[index];
  const places = locations.map(({ file, label }) => [file, label]);
  const events = chart.map(event => [event.message, event.fields]);
  return [name, message, rule, party, clause, cell, details, places, events].flat(Infinity).join("\n").toLowerCase();
}

function isInCell({ cell }, row, column) {
  return cell != null && (cell[0] ?? row) === row && (cell[1] ?? column) === column;
}

/** The results that the route asks for, whatever their outcome. */
function sought({ q, rule, clause, row, column }) {
  const matches = matcher(q);
  return worstFirst.filter(index => {
    const entry = report.results[index], full = report.results[shownBy(index)];
    return (rule == null || full.rule === rule)
      && (clause == null || full.clause === clause)
      && (row == null || isInCell(entry, row, column))
      && matches(() => textOf(index) + (full === entry ? "" : textOf(shownBy(index))));
  });
}

/** Each result that is shown in full, with the number of these that it stands for. */
function grouped(indices) {
  const counts = new Map();
  indices.map(shownBy).forEach(index => counts.set(index, (counts.get(index) ?? 0) + 1));
  return [...counts];
}

function resultRow([index, count]) {
  const entry = report.results[index];
  const about = [entry.clause ?? entry.rule, count === 1 && pairing(entry), entry.message].filter(Boolean).join(" · ");
  return [
    sign(entry.outcome),
    el("div", {}, el("p.name", { title: entry.name }, entry.name), about !== "" && el("p.soft", {}, about)),
    count > 1 && badge(entry.outcome, `×${number(count)}`),
  ];
}

function resultsView(main) {
  const pane = el("article.pane", {}), chips = el("div.chips", {}), status = el("p.status", { role: "status" });
  const list = new List("Results", resultRow, item => {
    amend({ result: item?.[0] });
    if (item) showDetail(pane, item[0]);
    else fill(pane, el("p.empty", {}, "No result matches."));
  });
  const refresh = () => {
    const place = route(), found = sought(place);
    const kept = found.filter(index => place.outcome == null || report.results[index].outcome === place.outcome);
    const items = grouped(kept);
    outcomeChips(chips, found.map(index => report.results[index]), refresh);
    fill(status, `${number(kept.length)} of ${counted(worstFirst.length, "result")}`);
    list.show(items, items.findIndex(([index]) => String(index) === place.result));
  };
  const { row, column, clause } = route();
  const scope = row != null ? `${row} + ${column}` : clause;
  const filters = el("div.filters", {},
    searchBox("Search names, messages and fields", refresh),
    ruleChoice(refresh),
    scope != null && el("p", {}, "Only ", el("strong", {}, scope), " · ", el("a", { href: link({ view: "results" }) }, "show all")),
    chips);
  fill(main, el("div.split", {}, el("div.side", {}, filters, list.node, status), pane));
  refresh();
  return list;
}

function ruleChoice(changed) {
  const counts = new Map();
  report.results.forEach(({ rule }) => rule != null && counts.set(rule, (counts.get(rule) ?? 0) + 1));
  const option = ([rule, count]) => el("option", { value: rule, selected: rule === route().rule ? "" : null }, `${rule} (${number(count)})`);
  const onchange = event => { amend({ rule: event.target.value }); changed(); };
  return counts.size > 1 && el("select.control", { "aria-label": "Rule", onchange }, el("option", { value: "" }, "All rules"), [...counts].sort().map(option));
}
