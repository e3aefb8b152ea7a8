/*
 * The dashboard. It asks for dashboard.json every second and draws it whole. From the top, it
 * answers what decisions cost, whether that can be trusted and whether weir is learning; what
 * follows is the evidence. Each part is a function of one `view`:
 *
 *   stats, details, trouble, follows, lag   as they came
 *   name, block, steps                      the chosen window, its figures and its history
 *   priced                                  whether there are costs
 */
import { capital, chart, element, figure, format, note, timeOf } from "./figures.js";
import { CHARTS } from "./plots.js";
import { CARDS } from "./tables.js";
import { tiles, verdicts } from "./verdicts.js";

const PAUSE = 700; // milliseconds; the server takes up to 400 more for fresh figures
const PATIENCE = 5000;

const byId = (id) => document.getElementById(id);

// Leaves alone what has not changed, so that it can be selected, and keeps a table scrolled.
function fill(parent, children) {
  const same = (child, i) => child.isEqualNode(parent.children[i] || null);
  if (children.length === parent.children.length && children.every(same)) return;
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
  return {
    ...data,
    names,
    name,
    priced,
    block: stats.windows[name],
    steps: details.series[name] || [],
  };
}

const updates = CHARTS.map((_, i) => chart(byId(i ? "charts" : "lead"), {}));
for (const id of Object.keys(CARDS))
  byId("tables").append(Object.assign(element("div", "card"), { id }));

// Windows move only with event time, so figures from a stream that has stopped must show their age.
function describeClock({ stats: { time }, follows }) {
  const age = (Date.now() - timeOf(time)) / 1000;
  return [
    time ? `event time ${format.time(timeOf(time))} UTC` : "no events yet",
    age > 60 ? element("b", "warning", `, ${format.duration(age)} ago`) : "",
    follows ? " · the whole group, from its learner" : "",
  ];
}

function showBoard(view) {
  byId("clock").replaceChildren(...describeClock(view));
  fill(
    byId("windows"),
    view.names.map((name) => windowLink(name, name === view.name)),
  );
  fill(byId("verdicts"), verdicts(view));
  fill(byId("tiles"), tiles(view));
  CHARTS.forEach((spec, i) => updates[i](spec(view)));
  for (const [id, make] of Object.entries(CARDS)) {
    const [title, remark, body] = make(view) || [];
    byId(id).hidden = !title;
    fill(byId(id), title ? [element("h2", "", title), note(remark), body] : []);
  }
  document.title = `${view.stats.policy.state} · weir`;
}

function show(data) {
  const isReady = Boolean(data.stats && data.details);
  byId("board").hidden = !isReady;
  byId("board").classList.remove("stale");
  if (isReady) showBoard(viewOf(data));
  if (data.trouble) showAlert("bad", "Not deciding", `${capital(data.trouble)}.`);
  else if (!isReady)
    showAlert(
      "warning",
      "No figures yet",
      "weir is deciding, and waits for the learner's first figures.",
    );
  else fill(byId("alerts"), []);
}

function showSilence(since) {
  const age = format.duration(Math.round((Date.now() - since) / 1000));
  byId("board").classList.add("stale");
  showAlert(
    "bad",
    "weir does not answer",
    `Nothing has come for ${age}. Any figures below are from before then.`,
  );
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
