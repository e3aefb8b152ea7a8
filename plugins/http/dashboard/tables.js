/* The dashboard's tables. Each card turns a view into [title, note, table], or false. */
import {
  count,
  element,
  format,
  isVerified,
  margin,
  number,
  perThousand,
  percent,
  prose,
  ratio,
  table,
  timeOf,
} from "./figures.js";

const MOST_SEGMENTS = 50;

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
  Basis: (block) => {
    if (!block.events) return "–";
    return isVerified(block) ? "labels" : element("span", "warning", "unverified");
  },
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
  const headings = [
    "Events",
    words("Feed"),
    words("Silence means"),
    "Labelled by the horizon",
    "Learned from",
    "Left out",
  ];
  return ["Labels", `${counts.join(", ")}.`, table(headings, rows)];
}

function describeFit(fit) {
  const model = fit.model ? `model ${fit.model}: ` : "";
  const drift =
    typeof fit.drift_since === "string"
      ? format.time(timeOf(fit.drift_since))
      : `event ${count(fit.drift_since)}`;
  return [
    `${model}fitted on ${count(fit.positives)} positives and ${count(fit.negatives)} negatives`,
    fit.drift_since && `scores have drifted since ${drift}`,
    fit.distinct_segments && `${count(fit.distinct_segments)} segments differ from the rest`,
    fit.meets_constraints === false && "no cut meets the constraints",
  ]
    .filter(Boolean)
    .join("; ");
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
    prose(reason),
  ]);
  const headings = ["Since", words("State"), words("Reason")];
  return rows.length > 0 && ["Changes of state", "", table(headings, rows)];
}

function policiesCard({ stats, details: { history } }) {
  const rows = history.map((past) => [
    past.version === stats.policy.version ? `${past.version} (in force)` : `${past.version}`,
    format.time(timeOf(past.time)),
    number(past.threshold),
    describePolicy(past),
  ]);
  const headings = ["Version", "Made", "Threshold", words("Reason")];
  return [
    "Policies",
    "A policy has a threshold only if one number describes it.",
    table(headings, rows),
  ];
}

function segmentsCard({ stats }) {
  const costOf = ([, block]) => block.estimated.cost;
  const all = Object.entries(stats.segments);
  all.sort((a, b) => costOf(b) - costOf(a) || b[1].events - a[1].events);
  const shown = all.slice(0, MOST_SEGMENTS);
  const which =
    shown.length < all.length
      ? `The ${shown.length} costliest of ${count(all.length)}`
      : "The costliest first";
  return (
    all.length > 0 && ["Segments", `${which}, over all events.`, blocksTable("Segment", shown)]
  );
}

function shadowsCard({ stats, name, block }) {
  const shadows = Object.entries(stats.shadows).map(([label, shadow]) => [
    label,
    shadow.windows[name] || shadow,
  ]);
  const remark = `What other policies would have cost in the last ${name}.`;
  return (
    shadows.length > 0 && [
      "Shadows",
      remark,
      blocksTable("Policy", [["(in force)", block], ...shadows]),
    ]
  );
}

export const CARDS = {
  "window-table": windowsCard,
  shadows: shadowsCard,
  segments: segmentsCard,
  labels: labelsCard,
  turns: turnsCard,
  policies: policiesCard,
};
