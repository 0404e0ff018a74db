// One result in full.

/** A long diagram opens with this many events before the offending one. */
const EVENTS_BEFORE = 150;
const FOLDED_LENGTH = 120;
const CHARACTER_WIDTH = 7.3;

const pairing = entry => entry.cell?.filter(name => name != null).join(" + ");
const duration = seconds => seconds < 1 ? `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms` : `${seconds.toFixed(2)} s`;

function showDetail(pane, index) {
  const entry = report.results[index];
  const alike = repeats.get(index) ?? [];
  const run = other => [badge(other.outcome), other.name, pairing(other)];
  const isAudit = report.command === "audit";
  const chart = entry.chart.length > 0 && section(isAudit ? "Shared stimuli" : "Sequence", sequence(entry));
  const detail = line => el("p", {}, line.startsWith(" ") ? el("code", {}, folded(line.trim())) : line);
  fill(pane,
    el("div.title", {}, badge(entry.outcome), el("h2", {}, entry.name)),
    entry.message !== "" && el(`p.message.${entry.outcome}`, {}, entry.message),
    facts(entry),
    !isAudit && chart,
    entry.allowed.length > 0 && section("Allowed there", el("div.allowed.pass", {}, paged(entry.allowed, text => el("code", {}, text)))),
    entry.details.length > 0 && section("Details", el("div.lines.card", {}, paged(entry.details, detail))),
    entry.locations.length > 0 && sources(entry),
    isAudit && chart,
    replays[index] != null && section("Replay", replay(replays[index])),
    alike.length > 0 && section(isCounted[index] ? `Also in ${counted(alike.length, "other run")}` : `Seen in ${counted(alike.length, "run")}`, table(["Outcome", "Test", "Implementations"], alike, run)),
  );
  pane.scrollTop = 0;
  pane.querySelectorAll(".sequence").forEach(box => box.scrollTop = isAudit ? box.scrollHeight : 0);
  for (const marked of pane.querySelectorAll(".offending, .marked")) {
    const box = marked.closest(".sequence, pre");
    box.scrollTop = marked.offsetTop - box.clientHeight * 0.6;
  }
}

/** Long text shows its start, and a button for the rest. */
function folded(text) {
  if (text.length <= FOLDED_LENGTH + 20) return text;
  const button = el("button.unfold", { "aria-label": "Show the rest", onclick: () => fill(whole, text) }, "…");
  const whole = el("span", {}, text.slice(0, FOLDED_LENGTH), button);
  return whole;
}

function facts(entry) {
  const known = [
    [entry.outcome === "fail" ? "At fault" : "Party", entry.party],
    ["Clause", entry.clause],
    ["Rule", entry.rule],
    ["Implementations", pairing(entry)],
    ["Time", entry.seconds != null && duration(entry.seconds)],
  ].filter(([, value]) => value);
  return known.length > 0 && el("dl.facts", {}, known.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
}

function replay(command) {
  const onclick = async ({ target }) => {
    await navigator.clipboard.writeText(command);
    target.textContent = "Copied";
  };
  return el("div.replay.card", {}, el("code", {}, command), navigator.clipboard && el("button.control", { onclick }, "Copy"));
}

function sequence({ chart, outcome, party }) {
  const ends = [...new Set(chart.flatMap(event => [event.from, event.to]))];
  const lanes = new Map([...ends.filter(end => end == null), ...ends.filter(end => end != null)].map((end, lane) => [end, lane]));
  const longest = chart.reduce((most, event) => Math.max(most, event.message.length), 0);
  const width = Math.round(Math.min(Math.max(longest * CHARACTER_WIDTH + 24, lanes.size > 3 ? 120 : 150), Math.max(640 / lanes.size, 130)));
  const has = key => chart.some(event => event[key] != null);
  const row = event => eventRow(event, lanes, width);
  const blamed = end => end != null && end === party && outcome === "fail";
  const heading = el("div.parties", {}, el("div", {}, [...lanes.keys()].map(end => el(blamed(end) ? "span.fail" : "span", { title: end }, end ?? "tester"))));
  const earlier = before => {
    const start = Math.max(0, before - PAGE);
    const onclick = () => button.replaceWith(...earlier(start), ...chart.slice(start, before).map(row));
    const button = el("button.more", { onclick }, `Show earlier events (${number(before)} left)`);
    return before > 0 ? [button] : [];
  };
  const first = Math.max(0, chart.findIndex(event => event.offending) - EVENTS_BEFORE);
  const margin = 12 + (has("position") ? 56 : 0) + (has("seconds") ? 68 : 0);
  const style = `--lanes:${lanes.size};--lane:${width}px;--margin:${margin}px;--fields:${chart.some(event => event.fields.length) ? 260 : 120}px`;
  const attributes = { tabindex: 0, role: "group", "aria-label": "Sequence diagram", style };
  return el(`div.sequence.card.${outcome}`, attributes, el("div", {}, heading, earlier(first), paged(chart.slice(first), row)));
}

function eventRow(event, lanes, width) {
  const [from, to] = [lanes.get(event.from), lanes.get(event.to)];
  const span = Math.abs(from - to);
  const shape = span === 0 ? "self" : `arrow.${from < to ? "right" : "left"}${event.from == null || event.to == null ? ".upper" : ""}`;
  const title = `${event.from ?? "tester"} → ${event.to ?? "tester"}: ${event.message}`;
  const isCut = event.message.length * CHARACTER_WIDTH + 16 > Math.max(span, 1) * width;
  return el(event.offending ? "div.event.offending" : "div.event", {},
    el("div.when", {}, el("span", {}, event.position != null && `#${event.position}`), el("span", {}, event.seconds != null && `${event.seconds.toFixed(3)} s`)),
    el("div.lifelines", {}, el(`div.${shape}`, { title, style: `--first:${Math.min(from, to)};--span:${span}` }, el("span", {}, event.message))),
    el("div.fields", {}, isCut && el("span", {}, folded(event.message)), event.fields.map(([name, value]) => el("span", {}, el("i", {}, name, ": "), folded(value)))),
  );
}

/** Sources stand side by side. In the first two, the lines that the other lacks are tinted. */
function sources({ locations, outcome }) {
  const texts = locations.slice(0, 2).map(({ excerpt }) => new Set(excerpt.map(([, text]) => text.trim())));
  const quoted = texts.filter(lines => lines.size > 0);
  const source = location => {
    const { file, line, label, excerpt } = location, isCompared = locations.slice(0, 2).includes(location);
    const row = ([at, text]) => {
      const differs = isCompared && text.trim() !== "" && quoted.some(lines => !lines.has(text.trim()));
      return el(at === line ? "div.marked" : differs ? "div.differs" : "div", {}, el("i", {}, at), el("span", {}, text.trimEnd()));
    };
    return el(`div.source.card.${outcome}`, {},
      el("header", {}, label !== "" && el("strong", {}, label), el("code", {}, line > 0 ? `${file}:${line}` : file)),
      excerpt.length > 0 && el("pre", { tabindex: 0 }, excerpt.map(row)));
  };
  return section(quoted.length > 1 ? "Sources, side by side, with the lines that differ in blue" : "Source", el("div.sources", {}, paged(locations, source)));
}
