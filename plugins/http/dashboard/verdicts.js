/* The top of the dashboard: three answers in large type, and a row of tiles. */
import {
  capital,
  count,
  element,
  figure,
  format,
  isStarved,
  isVerified,
  margin,
  note,
  number,
  perThousand,
  percent,
  prose,
  ratio,
  timeOf,
} from "./figures.js";

// The three answers

function verdict(id, tone, question, answer, ...lines) {
  const paragraphs = lines
    .filter(Boolean)
    .map((line) => element("p", "", line instanceof Node ? line : prose(line)));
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

// In seconds of event time.
const labelSilence = ({ time, last_label: last }) =>
  last === null ? NaN : Math.max(timeOf(time) / 1000 - last, 0);

function trustVerdict({ stats, block, details }) {
  const say = (tone, answer, ...lines) =>
    verdict("trust", tone, "Can it be trusted?", figure(answer), ...lines);
  const settled = `${percent(block.settled)} of the outcomes are in.`;
  const { blind } = block.estimated;
  if (!block.events) return say("", "No events", "There is nothing to judge.");
  if (isStarved(details))
    return say(
      "bad",
      "Labels are missing",
      "Far fewer come than are due, so losses may go unseen.",
      settled,
    );
  // weir judges a feed only when it retunes, so a static or frozen policy needs this check.
  const silence = labelSilence(stats);
  if (details.horizon && silence > details.horizon.seconds / 4)
    return say(
      "warning",
      "No recent labels",
      `None has come for ${format.duration(silence)}, so losses may go unseen.`,
      settled,
    );
  if (stats.last_label === null && block.settled > 0)
    return say(
      "warning",
      "Unverified",
      "No label has ever come: each outcome was read from silence.",
    );
  if (!isVerified(block))
    return say(
      "warning",
      "Unverified",
      "The estimate rests on the model's own scores, and is as wrong as they are.",
      settled,
    );
  if (blind >= 0.1)
    return say(
      "warning",
      "Partly blind",
      `No label can check ${percent(blind)} of the estimate; see --unlabelled and --explore.`,
      settled,
    );
  if (block.settled === 1) return say("good", "Settled", "Every outcome is in.");
  return say(
    "good",
    "Backed by labels",
    `${settled} The rest is estimated from a curve fitted to labels.`,
  );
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
    policy.version ? `Policy ${policy.version}` : "The starting policy is in force",
    age >= 0 ? `made ${format.duration(age)} ago` : "",
    policy.threshold === null ? "" : `flagging from score ${number(policy.threshold)}`,
  ];
  const summary = `${facts.filter(Boolean).join(", ")}.`;
  const reason = `${capital(policy.reason)}.`;
  return verdict("learning", tone, "Is weir learning?", figure(answer), reason, summary);
}

export const verdicts = (view) => [costVerdict(view), trustVerdict(view), learningVerdict(view)];

// Tiles

function tile(id, title, value, remark) {
  const node = element("div", "tile", element("h2", "", title), value, note(remark));
  node.id = id;
  return node;
}

function qualityTile(key, { estimated, known }) {
  const points = (share) => Math.max(100 * share, 0.1).toFixed(1);
  const value = figure(percent(estimated[key]), margin(estimated[`${key}_sd`], points));
  const remark = known[key] === null ? "none known yet" : `${percent(known[key])} known`;
  return tile(key, `${capital(key)}, estimated`, value, remark);
}

function budgetTile({ share, count: limit, period, spent, left, price }) {
  const worth = price > 0 ? `a flag must save ${number(price)}` : `${count(left)} left`;
  const value = period
    ? figure(count(spent), ` of ${count(limit)} in ${period}`)
    : figure(percent(share), " of events");
  return tile("budget", "Budget", value, worth);
}

export function tiles({ stats, block, lag }) {
  const { events, flagged } = block;
  const last =
    stats.last_label === null
      ? figure("never")
      : figure(format.duration(labelSilence(stats)), " ago");
  const errors = figure(count(stats.errors));
  errors.classList.toggle("bad", stats.errors > 0);
  return [
    tile("events", "Events", figure(count(events)), `${count(stats.total.events)} in all`),
    tile("flagged", "Flagged", figure(percent(ratio(flagged, events))), `${count(flagged)} events`),
    stats.budget && budgetTile(stats.budget),
    qualityTile("recall", block),
    qualityTile("precision", block),
    tile("last-label", "Last label", last, `${count(stats.pending)} pending`),
    tile("errors", "Errors", errors, "unusable records"),
    lag !== null && tile("lag", "Lag", figure(count(lag)), "records, on this instance"),
  ].filter(Boolean);
}
