// Draws a replay's report from the JSON in the page. All of that text is set as text, never as markup.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const timeText = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");
const visible = (text) =>
  text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`);

function share(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (part > 0 && percent < 0.001) return "under 0.001%";
  return part < whole && percent > 99.9 ? "over 99.9%" : `${Number(percent.toPrecision(3))}%`;
}

function keysText({keys, all_keys, keys_estimated}) {
  const text = all_keys ? `${count(keys)} of ${counted(all_keys, "key")}` : counted(keys, "key");
  return keys_estimated ? `about ${text}` : text;
}

const numberCell = (text) => make("td", "number", text);

function barCell(fraction, tone) {
  const fill = make("span", "");
  fill.style.width = fraction > 0 ? `max(2px, ${100 * fraction}%)` : "0";
  return make("td", `bar ${tone}`, make("div", "", fill));
}

/** Each heading is aligned as the cell below it. */
function table(headings, rows) {
  const head = headings.map((text, i) => make("th", rows[0][i].className === "number" ? "number" : "", text));
  const body = make("tbody", "", ...rows.map((cells) => make("tr", "", ...cells)));
  return make("div", "scroll", make("table", "", make("thead", "", make("tr", "", ...head)), body));
}

const limitName = ({policy, limit}) => (limit ? `${policy} / ${limit}` : `${policy} / block`);
const limitTitle = (limit) => [limitName(limit), limit.shadow ? make("span", "badge warning", "shadow") : ""];
const toneOf = (limit) => (limit.shadow ? "warning" : "refused");

function showFigures() {
  const figure = (label, value, note, tone = "") =>
    find("#figures").append(make("div", "card figure", make("span", "", label), make("b", tone, count(value)),
                                 make("small", "", note)));
  const {requests, allowed, refused, skipped, late, unrouted, compare} = report;
  figure("Requests", requests, unrouted ? `${count(unrouted)} on no route with a policy` : "");
  figure("Allowed", allowed, share(allowed, requests), "allowed");
  figure("Refused", refused, share(refused, requests), refused ? "refused" : "");
  if (compare) figure(`Refused with ${compare.rules}`, compare.refused, share(compare.refused, compare.requests), "other");
  figure("Lines skipped", skipped, late ? `${count(late)} of them late` : "", skipped ? "warning" : "");
}

function showNotes() {
  const theirs = (report.compare?.notes ?? []).filter((note) => !report.notes.includes(note));
  const notes = [...report.notes, ...theirs.map((note) => `With ${report.compare.rules}: ${note}`)];
  find("#notes").hidden = notes.length === 0;
  find("#notes ul").append(...notes.map((note) => make("li", "", visible(note))));
}

function showLimits() {
  const ours = new Map(report.limits.map((limit) => [limitName(limit), limit]));
  const theirs = new Map((report.compare?.limits ?? []).map((limit) => [limitName(limit), limit]));
  const limits = [...new Map([...theirs, ...ours]).values()];
  const refusedIn = (side, limit) => side.get(limitName(limit))?.refused;
  limits.sort((left, right) => (refusedIn(ours, right) ?? -1) - (refusedIn(ours, left) ?? -1));
  const most = Math.max(1, ...report.limits.map((limit) => limit.refused));
  const rows = limits.map((limit) => {
    const tried = ours.has(limitName(limit)) && limit.tried;
    const other = theirs.get(limitName(limit));
    return [
      make("td", "", ...limitTitle(limit)),
      make("td", "muted", limit.by.join(", ")),
      numberCell(tried ? count(limit.refused) : ours.has(limitName(limit)) ? "not tried" : "–"),
      numberCell(tried ? share(limit.refused, report.requests) : ""),
      barCell(tried ? limit.refused / most : 0, toneOf(limit)),
      numberCell(tried && limit.all_keys ? keysText(limit) : ""),
      ...(report.compare ? [numberCell(other ? (other.tried ? count(other.refused) : "not tried") : "–")] : []),
    ];
  });
  const headings = ["Limit", "Keys by", "Refused", "Of all requests", "", "Affected"];
  if (report.compare) headings.push(`With ${report.compare.rules}`);
  find("#limits").append(rows.length ? table(headings, rows) : make("p", "empty", "No route leads to a limit."));
}

function keysCard(title, subtitle, affected, verb, tone) {
  const card = make("section", "card", make("h2", "", ...title), make("p", "muted", subtitle));
  if (affected.top.length === 0) return card;
  const withTotals = affected.top.some((key) => key.requests);
  const rows = affected.top.slice(0, 10).map((key) => [
    make("td", "key", visible(key.key)),
    barCell(key.count / affected.top[0].count, tone),
    numberCell(count(key.count)),
    ...(withTotals ? [numberCell(key.requests ? share(key.count, key.requests) : "")] : []),
  ]);
  card.append(table(["Most affected", "", verb, ...(withTotals ? ["Of its requests"] : [])], rows));
  if (affected.top_undercount) {
    card.append(make("p", "warning", `Approximate: a count may be up to ${count(affected.top_undercount)} short.`));
  }
  return card;
}

function showKeys() {
  const limits = report.limits.filter((limit) => limit.top.length).sort((left, right) => right.refused - left.refused);
  for (const limit of limits) {
    const subtitle = `${counted(limit.refused, "request")}, from ${keysText(limit)} by ${limit.by.join(", ")}`;
    find("#keys").append(keysCard(limitTitle(limit), subtitle, limit, "Refused", toneOf(limit)));
  }
}

function showChanges({rules, newly_refused, newly_allowed}) {
  const card = (how, change, tone) => {
    const subtitle = counted(change.requests, "request") + (change.keys ? `, from ${keysText(change)}` : "");
    return keysCard([`Newly ${how} with ${rules}`], subtitle, change, "Requests", tone);
  };
  find("#changes").hidden = false;
  find("#changes").append(card("refused", newly_refused, "refused"), card("allowed", newly_allowed, "allowed"));
}

function stepText(seconds) {
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]].find(([s]) => seconds >= s);
  return seconds === size ? unit : `${seconds / size} ${unit}s`;
}

function drawTraffic() {
  const {start, step, steps} = report.traffic;
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const series = (label, name, value, more = {}) =>
    ({label, data: steps.map(value), backgroundColor: colour(name), borderColor: colour(name), order: 1, ...more});
  // The refused stand on the axis, where a few among many can still be seen and compared.
  const datasets = [series("Refused", "--refused", (counts) => counts[1])];
  if (steps.some((counts) => counts[2])) {
    datasets.push(series("A shadow limit would refuse", "--warning", (counts) => counts[2]));
  }
  datasets.push(series("Allowed", "--allowed", (counts) => counts[0] - counts[2],
                       {backgroundColor: `${colour("--allowed")}80`, borderColor: "transparent"}));
  if (report.compare) {
    datasets.push(series(`Refused with ${report.compare.rules}`, "--accent", (counts) => counts[3],
                         {type: "line", stack: "other", order: 0, borderWidth: 1.5, pointRadius: 0, stepped: "middle"}));
  }

  const span = step * steps.length;
  const every = [1, 5, 15, 30, 60, 300, 900, 1800, 3600, 10800, 21600, 43200, 86400, 259200, 604800, 2592000]
    .find((length) => length >= step && span / length <= 12) ?? step * Math.ceil(steps.length / 12);
  const [from, to] = every >= 86400 ? [0, 10] : span > 86400 ? [5, 16] : every >= 60 ? [11, 16] : [11, 19];
  const timeOf = (index) => start + index * step;

  Chart.getChart(find("canvas"))?.destroy();
  Object.assign(Chart.defaults, {color: colour("--muted"), borderColor: colour("--line")});
  Chart.defaults.font.family = colour("--font");
  new Chart(find("canvas"), {
    type: "bar",
    data: {labels: steps.map((_, index) => timeText(timeOf(index))), datasets},
    options: {
      animation: false,
      maintainAspectRatio: false,
      locale: "en",
      interaction: {mode: "index", intersect: false},
      datasets: {bar: {categoryPercentage: 1, barPercentage: steps.length > 120 ? 1 : 0.85, maxBarThickness: 60}},
      plugins: {legend: {align: "end", labels: {boxWidth: 10, boxHeight: 10}}},
      scales: {
        x: {
          stacked: true,
          grid: {display: false},
          ticks: {
            maxRotation: 0,
            autoSkipPadding: 16,
            callback: (index) => (timeOf(index) % every < step ? timeText(timeOf(index)).slice(from, to) : null),
          },
        },
        y: {stacked: true, grid: {drawBorder: false}, ticks: {precision: 0, maxTicksLimit: 6}},
      },
    },
  });
}

function showTraffic() {
  if (report.traffic.steps.length === 0) {
    find("#traffic .chart").replaceWith(make("p", "empty", "The recording has no requests."));
    return;
  }
  find("#traffic h2 span").append(`requests per ${stepText(report.traffic.step)}, UTC`);
  drawTraffic();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTraffic);
}

document.title = `${report.recording} · weir replay`;
find("#subject").append(make("code", "", report.rules), " on ", make("code", "", report.recording),
                        "from" in report ? `, from ${timeText(report.from)} to ${timeText(report.to)} UTC` : "");
showFigures();
showNotes();
showTraffic();
if (report.compare) showChanges(report.compare);
showLimits();
showKeys();
