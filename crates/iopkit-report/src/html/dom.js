// The data, and the parts that every view is built from.

const { report, cells, counts: isCounted, replays, drawings } = JSON.parse(document.getElementById("data").textContent);
const OUTCOMES = ["fail", "inconclusive", "warning", "waived", "skipped", "pass"];
const SIGNS = { fail: "✕", inconclusive: "?", warning: "!", waived: "~", skipped: "–", pass: "✓" };
const ROW_HEIGHT = 54;
const PAGE = 300;

/** Spells out the characters that would hide or reorder text. */
function visible(text) {
  const hidden = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
  return String(text).replace(hidden, c => `\\u{${c.codePointAt(0).toString(16)}}`);
}

/** Makes an element from "tag.class.class". Children that are not nodes become text, never markup. */
function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}

const number = count => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const badge = (outcome, text = outcome) => el(`span.badge.${outcome}`, {}, text);
const sign = outcome => el(`span.sign.${outcome}`, { role: "img", "aria-label": outcome }, SIGNS[outcome]);
const section = (title, ...body) => el("section", {}, el("h3", {}, title), body);
const bar = counts => el("div.bar", {}, counts.map(([kind, count]) => count > 0 && el(`span.${kind}`, { style: `flex:${count}` })));

/** Each outcome among the items with its count, the worst first. */
function tally(items) {
  const counts = OUTCOMES.map(outcome => [outcome, items.reduce((sum, item) => sum + (item.outcome === outcome), 0)]);
  return counts.filter(([, count]) => count > 0);
}

/** All that the page shows follows from the address's fragment, so links and the Back button work. */
const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const link = place => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value != null && value !== ""))}`;

function amend(changes) {
  history.replaceState(null, "", link({ ...route(), ...changes }));
}

/** A test of whether lower-case text holds every word of a query. */
function matcher(query = "") {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return text => words.every(word => text().includes(word));
}

function searchBox(label, changed) {
  const oninput = event => { amend({ q: event.target.value }); changed(); };
  return el("input.control", { type: "search", placeholder: label, "aria-label": label, value: route().q, oninput });
}

/** Refills `box` with a button for each outcome, which shows that outcome alone. */
function outcomeChips(box, items, changed, word = outcome => outcome) {
  const hadFocus = box.contains(document.activeElement) && document.activeElement.dataset.outcome;
  const counts = tally(items), chosen = route().outcome;
  if (OUTCOMES.includes(chosen) && !counts.some(([outcome]) => outcome === chosen)) counts.push([chosen, 0]);
  fill(box, counts.map(([outcome, count]) => {
    const onclick = () => { amend({ outcome: chosen === outcome ? null : outcome }); changed(); };
    const attributes = { "aria-pressed": chosen === outcome, "data-outcome": outcome, onclick };
    return el(`button.chip.${outcome}`, attributes, `${number(count)} ${word(outcome)}`);
  }));
  if (hadFocus) box.querySelector(`.${hadFocus}`)?.focus();
}

/** Renders a page of items, and a button that puts the next page in its own place. */
function paged(items, render, wrap = button => button, from = 0) {
  const left = items.length - from - PAGE;
  const onclick = () => more.replaceWith(...paged(items, render, wrap, from + PAGE));
  const more = left > 0 && wrap(el("button.more", { onclick }, `Show more (${number(left)} left)`));
  return items.slice(from, from + PAGE).map(render).concat(more || []);
}

function table(headings, items, cellsOf) {
  const row = item => el("tr", {}, cellsOf(item).map(cell => el("td", {}, cell)));
  const wrap = button => el("tr", {}, el("td", { colspan: headings.length }, button));
  const head = el("thead", {}, el("tr", {}, headings.map(heading => el("th", { scope: "col" }, heading))));
  return el("div.table.card", {}, el("table", {}, head, el("tbody", {}, paged(items, row, wrap))));
}

/** A list box that holds elements only for the rows in sight, so that its length costs nothing. */
class List {
  constructor(label, renderRow, chosen) {
    Object.assign(this, { renderRow, chosen, items: [], selected: -1, rows: el("div.rows", {}) });
    this.node = el("div.list", { role: "listbox", tabindex: 0, "aria-label": label, onscroll: () => this.paint() }, this.rows);
  }

  show(items, selected) {
    this.items = items;
    this.rows.style.height = `${items.length * ROW_HEIGHT}px`;
    this.select(selected);
  }

  select(place) {
    this.selected = Math.min(Math.max(place, 0), this.items.length - 1);
    const top = this.selected * ROW_HEIGHT;
    this.node.scrollTop = Math.min(top, Math.max(this.node.scrollTop, top + ROW_HEIGHT - this.node.clientHeight));
    this.node.setAttribute("aria-activedescendant", `row-${this.selected}`);
    this.paint();
    this.chosen(this.items[this.selected]);
  }

  paint() {
    const first = Math.max(0, Math.floor(this.node.scrollTop / ROW_HEIGHT) - 5);
    const inSight = this.items.slice(first, first + Math.ceil(screen.height / ROW_HEIGHT) + 30);
    fill(this.rows, inSight.map((item, offset) => {
      const place = first + offset;
      return el("div.row", {
        id: `row-${place}`, role: "option", style: `top:${place * ROW_HEIGHT}px`, onclick: () => this.select(place),
        "aria-selected": place === this.selected, "aria-posinset": place + 1, "aria-setsize": this.items.length,
      }, this.renderRow(item));
    }));
  }
}
