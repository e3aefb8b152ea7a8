/*
 * The dashboard. It asks for dashboard.json every second and draws it whole. From the top, it
 * answers what decisions cost, whether that can be trusted and whether weir is learning; what
 * follows is the evidence. Each part is a function of one `view`:
 *
 *   stats, details, trouble, follows, lag   as they came
 *   name, block, steps                      the chosen window, its figures and its history
 *   priced                                  whether there are costs
 */
/* global weir */
"use strict";

const { element, table, format } = weir;
const { count, number, percent } = format;

const PAUSE = 700; // milliseconds; the server takes up to 400 more for fresh figures
const PATIENCE = 5000;
const MOST_SEGMENTS = 50;

const byId = (id) => document.getElementById(id);
const note = (text) => element("p", "note", text);
const timeOf = (text) => Date.parse(text);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const ratio = (part, whole) => (part !== null && whole > 0 ? part / whole : null);
const perThousand = (cost, block) => ratio(cost, block.events / 1000);
const isVerified = (block) => block.estimated.basis === "labels" || block.settled === 1;
const isStarved = (details) => Object.values(details.sides).some((side) => side.starved);

// Wherever the page shows doubt, it is two standard deviations.
const margin = (sd, write) => (sd > 0 ? ` ± ${write(2 * sd)}` : "");

function figure(value, doubt = "") {
  return element("div", "figure", element("span", "", value), element("small", "", doubt));
}

// The three answers

function verdict(id, tone, question, answer, ...lines) {
  const paragraphs = lines.filter(Boolean).map((line) => element("p", "", line));
  const card = element("div", `card ${tone}`, element("h2", "", question), answer, ...paragraphs);
  card.id = id;
  return card;
}

function describeSavings(savings) {
  if (savings === null) return "";
  const size = percent(Math.abs(savings));
  const words = savings < 0 ? `Costs ${size} more than` : `Saves ${size} against`;
  const text = `${words} flagging all or none, whichever is cheaper.`;
  return element("b", savings < 0 ? "bad" : "", text);
}

function costVerdict({ name, block, priced }) {
  const { cost, cost_sd: sd, savings } = block.estimated;
  const say = (...rest) => verdict("cost", "", `Cost of decisions, last ${name}`, ...rest);
  if (!priced) return say(figure("–"), "Give --cost-fp and --cost-fn to see what decisions cost.");
  if (!block.events) return say(figure("–"), "No event has come in this window.");
  const known = `${number(block.known.cost)} is known so far.`;
  if (cost === null) return say(figure("–"), `Raw scores need labels for an estimate. ${known}`);
  const doubt = isVerified(block) ? margin(sd, number) : " unverified";
  const rate = `${number(perThousand(cost, block))} per 1,000 events.`;
  return say(figure(number(cost), doubt), describeSavings(savings), `${rate} ${known}`);
}

function trustVerdict({ block, details }) {
  const say = (tone, answer, ...lines) =>
    verdict("trust", tone, "Can it be trusted?", figure(answer), ...lines);
  const settled = `${percent(block.settled)} of the outcomes are in.`;
  const { blind } = block.estimated;
  if (!block.events) return say("", "No events", "There is nothing to judge.");
  if (isStarved(details))
    return say("bad", "Labels are missing", "Far fewer come than are due, so losses may go unseen.", settled);
  if (!isVerified(block))
    return say("warning", "Unverified", "The estimate rests on the model's own scores, and is as wrong as they are.", settled);
  if (blind >= 0.1)
    return say("warning", "Partly blind", `No label can check ${percent(blind)} of the estimate; see --unlabelled and --explore.`, settled);
  if (block.settled === 1) return say("good", "Settled", "Every outcome is in.");
  return say("good", "Backed by labels", `${settled} The rest is estimated from a curve fitted to labels.`);
}

function learningVerdict({ stats: { policy, time }, details }) {
  const states = {
    learning: policy.version ? ["good", "Learning"] : ["", "Starting"],
    holding: policy.version || isStarved(details) ? ["bad", "Holding"] : ["warning", "Holding"],
    frozen: ["warning", "Frozen"],
    static: ["", "Static"],
  };
  const [tone, answer] = states[policy.state];
  const made = details.history.find((past) => past.version === policy.version);
  const age = made ? (timeOf(time) - timeOf(made.time)) / 1000 : NaN;
  const facts = [
    `Policy ${policy.version}`,
    age >= 0 ? `made ${format.duration(age)} ago` : "",
    policy.threshold === null ? "" : `flags from score ${number(policy.threshold)}`,
  ];
  const summary = `${facts.filter(Boolean).join(", ")}.`;
  const reason = `${capital(policy.reason)}.`;
  return verdict("learning", tone, "Is weir learning?", figure(answer), reason, summary);
}

// Tiles

function tile(id, title, value, remark) {
  const node = element("div", "tile", element("h2", "", title), value, note(remark));
  node.id = id;
  return node;
}

function qualityTile(key, { estimated, known }) {
  const value = figure(percent(estimated[key]), margin(estimated[`${key}_sd`], percent));
  return tile(key, `${capital(key)}, estimated`, value, `${percent(known[key])} known`);
}

function budgetTile({ share, count: limit, period, spent, left, price }) {
  const worth = price > 0 ? `a flag must save ${number(price)}` : `${count(left)} left`;
  const value = period
    ? figure(count(spent), ` of ${count(limit)} in ${period}`)
    : figure(percent(share), " of events");
  return tile("budget", "Budget", value, worth);
}

function tiles({ stats, block, lag }) {
  const { events, flagged } = block;
  const silence = timeOf(stats.time) / 1000 - stats.last_label;
  const last = stats.last_label === null ? "never" : format.duration(Math.max(silence, 0));
  const errors = figure(count(stats.errors));
  errors.classList.toggle("bad", stats.errors > 0);
  return [
    tile("events", "Events", figure(count(events)), `${count(stats.total.events)} in all`),
    tile("flagged", "Flagged", figure(percent(ratio(flagged, events))), `${count(flagged)} events`),
    stats.budget && budgetTile(stats.budget),
    qualityTile("recall", block),
    qualityTile("precision", block),
    tile("last-label", "Last label", figure(last, stats.last_label === null ? "" : " ago"), `${count(stats.pending)} events pending`),
    tile("errors", "Errors", errors, "records not used, in all"),
    lag !== null && tile("lag", "Lag", figure(count(lag)), "records, on this instance"),
  ].filter(Boolean);
}

// Charts

const SHARE = { min: 0, max: 1, format: percent };

function overTime({ details }, spec) {
  const latest = details.turns.slice(0, 4);
  const marks = latest.map((turn) => ({ x: timeOf(turn.time), label: turn.state }));
  const times = spec.series[0].data.map(([time]) => time);
  const x = { scale: "time", min: Math.min(...times), max: Math.max(...times) };
  return { x, marks, height: 190, empty: "Nothing to show in this window", ...spec };
}

const trace = ({ steps }, read) => steps.map((step) => [timeOf(step.time), read(step)]);

// `scale` turns a step's figure into the one drawn, and `most` bounds the band.
function knownAndEstimated(view, key, scale, most) {
  const banded = view.steps.map((step) => {
    const [value, sd] = [key, `${key}_sd`].map((name) => scale(step.estimated[name], step));
    const low = Math.max(value - 2 * sd, value < 0 ? -Infinity : 0);
    const band = value === null || sd === null ? [] : [low, Math.min(value + 2 * sd, most)];
    return [timeOf(step.time), value, ...band];
  });
  const known = trace(view, (step) => (step.settled ? scale(step.known[key], step) : null));
  return [
    { name: isVerified(view.block) ? "estimated" : "estimated, unverified", data: banded },
    { name: "known", data: known, dashed: true },
  ];
}

function costChart(view) {
  return overTime(view, {
    title: "Cost per 1,000 events",
    note: "By the time of the decision. Known cost falls short of the estimate until the labels are in.",
    series: knownAndEstimated(view, "cost", perThousand, Infinity),
    height: 230,
    empty: view.priced ? "Nothing to show in this window" : "There are no costs",
  });
}

function qualityChart(key, meaning) {
  return (view) => {
    const series = knownAndEstimated(view, key, (value) => value, 1);
    return overTime(view, { title: capital(key), note: meaning, y: { ...SHARE, max: key === "recall" ? 1 : null }, series });
  };
}

function settledChart(view) {
  return overTime(view, {
    title: "Settled",
    note: "The share of events whose outcome is in.",
    y: SHARE,
    series: [{ name: "settled", data: trace(view, (step) => step.settled), colour: 2 }],
  });
}

function flagChart(view) {
  const { share = null } = view.stats.budget || {};
  const rates = trace(view, (step) => ratio(step.flagged, step.events));
  return overTime(view, {
    title: "Flag rate",
    note: "The share of events that were flagged.",
    y: { format: percent },
    series: [
      { name: "flagged", data: rates, colour: 3 },
      { name: "budget", data: trace(view, () => share), colour: "muted", dashed: true },
    ],
  });
}

function delayChart({ details: { sides, horizon } }) {
  const inEvents = horizon !== null && horizon.endsWith("ev");
  return {
    title: "Label delay",
    note: "The share of positives that are reported by each age.",
    x: inEvents ? { scale: "log", label: "events" } : { scale: "log", format: format.duration },
    y: SHARE,
    series: ["passed", "flagged"].map((name) => ({ name, data: sides[name].delays || [] })),
    height: 190,
    empty: horizon ? "Not measured until events pass the horizon" : "Late labels are not joined",
  };
}

function curveChart({ details: { curves, raw } }) {
  const series = curves.flatMap(({ model, knots, bins }, i) => {
    const named = (kind) => (model ? `${model}: ${kind}` : kind);
    const seen = bins.map((bin) => [bin.base, bin.rate]);
    return [
      { name: named("fitted"), data: knots, colour: i % 6 },
      { name: named("observed"), data: seen, colour: i % 6, kind: "points" },
    ];
  });
  const scores = curves.flatMap(({ knots }) => knots.map(([base]) => base)).sort((a, b) => a - b);
  const diagonal = raw ? [] : scores.map((base) => [base, base]);
  return {
    title: "Learned curve",
    note: "How often events of each score turn out positive.",
    x: { scale: raw ? "linear" : "log" },
    y: { scale: "log", max: 1, format: percent },
    series: [...series, { name: "as scored", data: diagonal, colour: "muted", dashed: true }],
    height: 190,
    empty: "No labels to fit yet",
  };
}

const CHARTS = [
  costChart,
  qualityChart("recall", "The share of positives that were flagged."),
  qualityChart("precision", "The share of flags that were positives."),
  flagChart,
  settledChart,
  delayChart,
  curveChart,
];

// Tables

const words = (text) => ({ text, words: true });

const BLOCK_COLUMNS = {
  Events: (block) => count(block.events),
  Cost: ({ estimated }) => number(estimated.cost) + margin(estimated.cost_sd, number),
  Known: (block) => number(block.known.cost),
  "Per 1,000": (block) => number(perThousand(block.estimated.cost, block)),
  Savings: (block) => percent(block.estimated.savings),
  Flagged: (block) => percent(ratio(block.flagged, block.events)),
  Recall: (block) => percent(block.estimated.recall),
  Precision: (block) => percent(block.estimated.precision),
  Settled: (block) => percent(block.settled),
  Basis: (block) => (isVerified(block) ? "labels" : element("span", "warning", "unverified")),
};

function blocksTable(heading, blocks) {
  const cells = (block) => Object.values(BLOCK_COLUMNS).map((write) => write(block));
  const rows = blocks.map(([name, block]) => [name, ...cells(block)]);
  return table([words(heading), ...Object.keys(BLOCK_COLUMNS)], rows);
}

function windowsCard({ stats }) {
  const blocks = [...Object.entries(stats.windows), ["all", stats.total]];
  return ["Windows", "Figures are estimates, unless they say known.", blocksTable("Last", blocks)];
}

function labelsCard({ stats, details }) {
  const silences = {
    untried: "not known yet",
    negative: "a negative",
    sampled: "nothing: the labelled stand for the rest",
    blind: "nothing: this side is blind",
  };
  const rows = Object.entries(details.sides).map(([name, side]) => [
    name,
    side.starved ? element("b", "bad", "starved") : "no fault seen",
    silences[side.silence],
    percent(side.labelled),
    count(side.used),
    count(side.left_out),
  ]);
  const counts = Object.entries(stats.labels).map(([result, n]) => `${count(n)} ${result}`);
  const headings = ["Events", words("Feed"), words("Silence means"), "Labelled by the horizon", "Learned from", "Left out"];
  return ["Labels", `${counts.join(", ")}.`, table(headings, rows)];
}

function describeFit(fit) {
  const model = fit.model ? `model ${fit.model}: ` : "";
  const drift = typeof fit.drift_since === "string" ? format.time(timeOf(fit.drift_since)) : `event ${count(fit.drift_since)}`;
  return [
    `${model}fitted on ${count(fit.positives)} positives and ${count(fit.negatives)} negatives`,
    fit.drift_since && `scores have drifted since ${drift}`,
    fit.distinct_segments && `${count(fit.distinct_segments)} segments differ from the rest`,
    fit.meets_constraints === false && "no cut meets the constraints",
  ].filter(Boolean).join("; ");
}

function describePolicy({ version, evidence }) {
  if (!version || !evidence || !evidence.fits) return "the starting policy";
  return evidence.fits.map(describeFit).join("\n") || "the side to explore changed";
}

function turnsCard({ details: { turns } }) {
  const tones = { learning: "good", holding: "bad", frozen: "warning", static: "" };
  const rows = turns.map(({ time, state, reason }) => [
    format.time(timeOf(time)),
    element("span", `badge ${tones[state]}`, state),
    reason,
  ]);
  const headings = ["Since", words("State"), words("Reason")];
  return rows.length > 0 && ["Holds and restarts of learning", "", table(headings, rows)];
}

function policiesCard({ stats, details: { history } }) {
  const rows = history.map((past) => [
    past.version === stats.policy.version ? `${past.version} (in force)` : `${past.version}`,
    format.time(timeOf(past.time)),
    number(past.threshold),
    describePolicy(past),
  ]);
  const headings = ["Version", "Made", "Threshold", words("Reason")];
  return ["Policies", "A policy has a threshold only if one number describes it.", table(headings, rows)];
}

function segmentsCard({ stats }) {
  const costOf = ([, block]) => block.estimated.cost;
  const all = Object.entries(stats.segments);
  all.sort((a, b) => costOf(b) - costOf(a) || b[1].events - a[1].events);
  const shown = all.slice(0, MOST_SEGMENTS);
  const which = shown.length < all.length ? `The ${shown.length} costliest of ${count(all.length)}` : "The costliest first";
  return all.length > 0 && ["Segments", `${which}, over all events.`, blocksTable("Segment", shown)];
}

function shadowsCard({ stats, name, block }) {
  const shadows = Object.entries(stats.shadows).map(([label, shadow]) => [label, shadow.windows[name] || shadow]);
  const remark = `What other policies would have cost in the last ${name}.`;
  return shadows.length > 0 && ["Shadows", remark, blocksTable("Policy", [["(in force)", block], ...shadows])];
}

const CARDS = {
  "window-table": windowsCard,
  shadows: shadowsCard,
  segments: segmentsCard,
  labels: labelsCard,
  turns: turnsCard,
  policies: policiesCard,
};

// The page

// Leaves alone what has not changed, and what the reader is selecting, and keeps tables scrolled.
function fill(parent, children) {
  const same = (child, i) => child.isEqualNode(parent.children[i] || null);
  if (children.length === parent.children.length && children.every(same)) return;
  const selection = getSelection();
  if (!selection.isCollapsed && parent.contains(selection.anchorNode) && document.hasFocus()) return;
  const { scrollLeft, scrollTop } = parent.querySelector(".scrolls") || {};
  parent.replaceChildren(...children);
  for (const node of parent.querySelectorAll(".scrolls")) node.scrollTo(scrollLeft, scrollTop);
}

function showAlert(tone, headline, detail) {
  const card = element("div", `card ${tone}`, figure(headline), element("p", "", detail));
  fill(byId("alerts"), [card]);
  document.title = `${headline} · weir`;
}

function windowLink(name, isChosen) {
  const link = element("a", "", name);
  link.href = `#${name}`;
  if (isChosen) link.setAttribute("aria-current", "true");
  return link;
}

function viewOf(data) {
  const { stats, details } = data;
  const names = Object.keys(stats.windows);
  const name = [location.hash.slice(1), "1d", names[0]].find((each) => names.includes(each));
  const priced = stats.total.known.cost !== null;
  return { ...data, names, name, priced, block: stats.windows[name], steps: details.series[name] || [] };
}

const updates = CHARTS.map((_, i) => weir.chart(byId(i ? "charts" : "lead"), {}));
for (const id of Object.keys(CARDS))
  byId("tables").append(Object.assign(element("div", "card"), { id }));

function showBoard(view) {
  const { stats, follows } = view;
  const clock = stats.time ? `event time ${format.time(timeOf(stats.time))} UTC` : "no events yet";
  byId("clock").textContent = follows ? `${clock} · the whole group, from its learner` : clock;
  fill(byId("windows"), view.names.map((name) => windowLink(name, name === view.name)));
  fill(byId("verdicts"), [costVerdict(view), trustVerdict(view), learningVerdict(view)]);
  fill(byId("tiles"), tiles(view));
  CHARTS.forEach((spec, i) => updates[i](spec(view)));
  for (const [id, make] of Object.entries(CARDS)) {
    const [title, remark, body] = make(view) || [];
    byId(id).hidden = !title;
    fill(byId(id), title ? [element("h2", "", title), note(remark), body] : []);
  }
  document.title = `${stats.policy.state} · weir`;
}

function show(data) {
  const isReady = Boolean(data.stats && data.details);
  byId("board").hidden = !isReady;
  byId("board").classList.remove("stale");
  if (isReady) showBoard(viewOf(data));
  if (data.trouble) showAlert("bad", "Not deciding", `${capital(data.trouble)}.`);
  else if (!isReady) showAlert("warning", "No figures yet", "weir is deciding, and waits for the learner's first figures.");
  else fill(byId("alerts"), []);
}

function showSilence(since) {
  const age = format.duration(Math.round((Date.now() - since) / 1000));
  byId("board").classList.add("stale");
  showAlert("bad", "weir does not answer", `Nothing has come for ${age}. Any figures below are from before then.`);
}

async function fetchData() {
  try {
    const reply = await fetch("dashboard.json", { signal: AbortSignal.timeout(PATIENCE) });
    return reply.ok ? await reply.json() : null;
  } catch (error) {
    return null;
  }
}

let latest = null;
let heard = Date.now();

// A tab that nobody sees costs weir nothing.
async function refresh() {
  try {
    if (document.hidden) return;
    latest = await fetchData();
    if (!latest) return showSilence(heard);
    heard = Date.now();
    show(latest);
  } finally {
    setTimeout(refresh, PAUSE);
  }
}

addEventListener("hashchange", () => latest && show(latest));
refresh();
