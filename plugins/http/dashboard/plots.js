/* The dashboard's charts. Each turns a view into a spec for charts.js; the first leads. */
import { capital, format, isVerified, perThousand, percent, ratio, timeOf } from "./figures.js";

const SHARE = { min: 0, max: 1, format: percent };

const turnMarks = ({ details }) =>
  details.turns.map((turn) => ({ x: timeOf(turn.time), label: turn.state }));

function overTime(view, spec) {
  const marks = turnMarks(view).map(({ x }) => ({ x }));
  const times = view.steps.map((step) => timeOf(step.time));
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
    { name: "known", data: known, colour: "muted", dashed: true },
    {
      name: isVerified(view.block) ? "estimated" : "estimated, unverified",
      data: banded,
      colour: 0,
    },
  ];
}

function costChart(view) {
  const shadows = Object.entries(view.details.shadows).map(([name, windows], i) => ({
    name: `shadow ${name}`,
    data: (windows[view.name] || []).map((step) => [
      timeOf(step.time),
      perThousand(step.cost, step),
    ]),
    colour: 1 + (i % 5),
  }));
  return overTime(view, {
    title: "Cost per 1,000 events",
    note: "By the time of the decision. Known cost falls short until the labels are in.",
    series: [...shadows, ...knownAndEstimated(view, "cost", perThousand, Infinity)],
    marks: turnMarks(view),
    height: 230,
    empty: view.priced ? "Nothing to show in this window" : "There are no costs",
  });
}

function qualityChart(key, meaning) {
  return (view) => {
    const series = knownAndEstimated(view, key, (value) => value, 1);
    return overTime(view, {
      title: capital(key),
      note: meaning,
      y: { ...SHARE, max: key === "recall" ? 1 : null },
      series,
    });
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
  const ticks = [1, 10, 60, 600, 3600, 6 * 3600, 86400, 7 * 86400, 30 * 86400, 120 * 86400];
  const fromRise = (points) =>
    points.filter((_, i) => i + 1 === points.length || points[i + 1][1] > 0);
  return {
    title: "Label delay",
    note: "The share of positives that are reported by each age.",
    x:
      horizon && horizon.events
        ? { scale: "log", label: "events" }
        : { scale: "log", format: format.duration, ticks },
    y: SHARE,
    series: ["passed", "flagged"].map((name) => ({
      name,
      data: fromRise(sides[name].delays || []),
    })),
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

export const CHARTS = [
  costChart,
  qualityChart("recall", "The share of positives that were flagged."),
  qualityChart("precision", "The share of flags that were positives."),
  flagChart,
  settledChart,
  delayChart,
  curveChart,
];
