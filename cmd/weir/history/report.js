/*
 * The page of `weir tune --report` and `weir replay --report`. It follows charts.js, and draws the
 * JSON in #data:
 *
 *   command, version, sources, options   how it was made; options are [name, value]
 *   kind                                 of score; "corrected" if the class weight varies
 *   constantCosts                        whether one threshold can describe a policy
 *   findings                             what --json prints
 *   plots                                see history/plots.h; for a replay, its steps
 */
/* global weir */

(() => {
  const { chart, element, table, format } = weir;
  const data = JSON.parse(document.getElementById("data").textContent);
  const { findings, plots, kind } = data;
  const option = (name) => (data.options.find(([given]) => given === name) || [])[1];
  const priced = option("cost-fp") !== undefined;

  const NAMES = {
    cost: "Cost",
    recall: "Recall",
    precision: "Precision",
    balanced_accuracy: "Balanced accuracy",
    f1: "F1",
    flagged: "Flagged",
    threshold: "Threshold",
  };
  const MEASURES = Object.keys(NAMES).filter((key) => priced || key !== "cost");
  const SHARES = ["recall", "precision", "balanced_accuracy", "f1"];

  // Parts

  const share = (value) => (Number.isFinite(value) ? value.toFixed(3) : "–");
  const writerOf = (key) => (SHARES.includes(key) ? share : format.number);
  const note = (words) => element("p", "note", words);
  const card = (title, ...parts) => element("section", "card", element("h2", "", title), ...parts);
  const tile = (title, figure, words) =>
    element("div", "tile", element("h2", "", title), element("div", "figure", figure), note(words));
  const rowsTile = () =>
    tile("Rows", format.count(findings.rows), `${format.count(findings.positives)} positive`);
  const notesCard = () => card("Findings", ...findings.notes.map((line) => element("p", "", line)));

  // The sd gets as many decimals as the mean.
  function spread({ mean, sd }, write) {
    if (mean === null || sd === null) return "–";
    const text = write(mean);
    const decimals = (text.split(".")[1] || "").length;
    const isPlain = /^[-\d,.]+$/.test(text);
    return `${text} ± ${write(isPlain ? Number(sd.toFixed(Math.max(decimals, 1))) : sd)}`;
  }

  // Logarithmic where values are above 0 and span more than a factor of ten.
  function scaleFor(values) {
    const known = values.filter(Number.isFinite);
    const [low, high] = [Math.min(...known), Math.max(...known)];
    return low > 0 && high > 10 * low ? "log" : "linear";
  }

  // weir tune

  const isProbability = kind === "probability" || kind === "corrected";

  function scoreAxis() {
    const label = kind === "corrected" ? "probability, after --class-weight" : findings.field;
    const middle = plots.cuts.find((cut) => cut.flagged >= findings.rows / 2).score;
    if (!isProbability) return { label };
    const lowest = plots.cuts.filter((cut) => cut.score > 0).pop();
    if (middle > 0.15 || !lowest) return { label, min: 0, max: 1 };
    const marked = marks().map((mark) => mark.x / 2).filter((x) => x > 0);
    const min = Math.min(Math.max(lowest.score, middle / 10), 0.1, ...marked);
    return { label, scale: "log", min, max: 1 };
  }

  // Where costs vary, that of the median positive.
  function thresholdFromCosts() {
    if (!findings.methods.cost) return null;
    if (!plots.stakes) return findings.methods.cost.threshold.mean;
    const { fee, loss, positives } = plots.stakes;
    const stake = positives.map((dot) => dot[1]).sort((a, b) => a - b)[positives.length >> 1];
    const lowest = plots.cuts.filter((cut) => cut.base * (stake - fee + loss) >= loss).pop();
    return lowest && lowest.score;
  }

  function marks() {
    return [
      { label: "0.5", x: { probability: 0.5, logit: 0 }[kind] },
      { label: plots.stakes ? "from median costs" : "from costs", x: thresholdFromCosts() },
      { label: "tuned", x: findings.best_threshold },
    ].filter((mark) => Number.isFinite(mark.x));
  }

  function thresholdChart() {
    const key = findings.objective;
    const x = scoreAxis();
    const shown = plots.cuts.filter((cut) => !(cut.score < x.min));
    return {
      title: `${NAMES[key]} against threshold`,
      note: "Of flagging from this score, on all rows.",
      x,
      y: { scale: key === "cost" ? scaleFor(shown.map((cut) => cut.cost)) : "linear" },
      series: [{ name: NAMES[key], data: shown.map((cut) => [cut.score, cut[key]]) }],
      marks: marks(),
    };
  }

  function precisionChart() {
    const methods = Object.entries(findings.methods).map(([name, { recall, precision }]) => ({
      name,
      kind: "points",
      data: [[recall.mean, precision.mean]],
    }));
    const curve = plots.cuts.map((cut) => [cut.recall, cut.precision]);
    return {
      title: "Precision against recall",
      note: "The line is every cut on all rows. A point is a method's mean over the folds.",
      x: { label: "recall", min: 0, max: 1 },
      y: { min: 0, max: 1 },
      series: [{ name: "every cut", colour: "muted", data: curve }, ...methods],
    };
  }

  // Wilson's 95% interval.
  function rateOf({ score, events, positives }) {
    const middle = (positives + 1.92) / (events + 3.84);
    const variance = (positives * (events - positives)) / events + 0.96;
    const half = (1.96 * Math.sqrt(variance)) / (events + 3.84);
    return [score, positives / events, Math.max(middle - half, 0), Math.min(middle + half, 1)];
  }

  function reliabilityChart() {
    const x = scoreAxis();
    const rates = plots.reliability.map(rateOf);
    const along = (key) => plots.cuts.map((cut) => [cut.score, cut[key]]);
    const least = Math.min(x.min, ...rates.map((point) => point[2] || 1));
    return {
      title: "Reliability",
      note: "How often events with a score were positive, with 95% intervals.",
      x,
      y: x.scale ? { scale: "log", min: least, max: 1 } : { min: 0, max: 1 },
      series: [
        { name: "observed", kind: "points", data: rates },
        { name: "fitted curve", data: along("probability") },
        { name: "as scored", colour: "muted", dashed: true, data: along("base") },
      ],
    };
  }

  function boundaryChart() {
    const { alone, fee, loss, positives, negatives } = plots.stakes;
    const stakes = [...positives, ...negatives].map((dot) => dot[1]).filter((stake) => stake > 0);
    const [min, max] = [Math.min(...stakes), Math.max(...stakes)];
    const stake = alone ? option("cost-fn") : "gain over loss";
    const least = (p) => (p === null ? null : Math.min(fee + (loss * (1 - p)) / p, 1e3 * max));
    const boundary = (key) => plots.cuts.map((cut) => [cut.score, least(cut[key])]);
    return {
      title: `Where a flag pays: score and ${stake}`,
      note: "A method flags what lies above its line. Each class is a sample of up to 500 events.",
      x: scoreAxis(),
      y: { scale: "log", min: min / 1.5, max: max * 1.5 },
      series: [
        { name: "negatives", kind: "points", colour: "muted", data: negatives },
        { name: "positives", kind: "points", colour: 4, data: positives },
        { name: "cost", colour: 1, data: boundary("base") },
        { name: "calibrate", colour: 3, data: boundary("probability") },
      ],
      marks: marks().filter((mark) => !mark.label.endsWith("costs")),
    };
  }

  function methodsCard(model) {
    const rows = Object.entries(model.methods).map(([name, figures]) => [
      name === model.recommended ? element("span", "badge good", name) : name,
      ...MEASURES.map((key) => spread(figures[key], writerOf(key))),
    ]);
    return card(
      `Methods on ${model.field}`,
      note(`Mean ± sd over ${findings.folds} folds. Nothing fitted on a fold is scored on it.`),
      table(["Method", ...MEASURES.map((key) => NAMES[key])], rows),
    );
  }

  function scoresCard(models) {
    const rows = models.map((model) => [
      model.field,
      spread(model.auc, share),
      spread(model.average_precision, share),
      spread(model.brier, format.number),
      format.number(model.class_weight),
    ]);
    const headings = ["ROC-AUC", "Average precision", "Brier score", "Implied class weight"];
    return card("Scores", table(["Field", ...headings], rows));
  }

  function tuneTiles() {
    const { recommended, objective, methods, within_noise: close } = findings;
    const best = methods[recommended] && methods[recommended][objective];
    const write = writerOf(objective);
    const plain = methods.default ? `${write(methods.default[objective].mean)} at 0.5` : "";
    const doubt = close.length ? `within the noise of ${close.join(" and ")}` : "beyond the noise";
    const cut = findings.best_threshold;
    return [
      tile("Recommended", recommended || "nothing", findings.folds ? doubt : "untested"),
      tile(`${NAMES[objective]} of a fold`, best ? spread(best, write) : "–", plain),
      tile("Best single cut", cut === null ? "flag none" : format.number(cut), "on all rows"),
      rowsTile(),
    ];
  }

  function tunePage() {
    const models = [findings, ...Object.values(findings.compare)];
    const charts = [thresholdChart, precisionChart, reliabilityChart];
    if (plots.stakes) charts.push(boundaryChart);
    return {
      tiles: tuneTiles(),
      above: findings.folds ? [methodsCard(findings)] : [],
      charts: charts.map((make) => make()),
      below: findings.folds ? [scoresCard(models), ...models.slice(1).map(methodsCard)] : [],
    };
  }

  // weir replay

  // Each is a name, and the way to its figures in the findings or in a step.
  const contestants = () => [
    ["as replayed", (all) => all],
    ["never retuning", (all) => all.never_retuning],
    ["best in hindsight", (all) => all.hindsight],
    ...Object.keys(findings.shadows).map((name) => [`shadow ${name}`, (all) => all.shadows[name]]),
  ];

  function overTime(title, words, series) {
    const timed = plots.every((step) => step.time !== null);
    const place = (step) => (timed ? Date.parse(step.time) : step.events);
    const lines = series.map(({ value, ...rest }) => ({
      ...rest,
      data: plots.map((step, i) => [place(step), value(step, plots[i - 1])]),
    }));
    return {
      title,
      note: words,
      x: timed ? { scale: "time" } : { label: "events" },
      y: { scale: scaleFor(lines.flatMap((line) => line.data.map((point) => point[1]))) },
      series: lines,
    };
  }

  function replayCharts() {
    const each = (value) =>
      contestants().map(([name, pick]) => ({
        name,
        value: (step, before) => value(pick(step), before && pick(before)),
      }));
    const added = (key) =>
      each((now, before) => (before && now[key] !== null ? now[key] - before[key] : null));
    const soFar = (key) => each((now) => now[key]);
    const length = format.count(findings.rows / Math.max(plots.length - 1, 1));
    const step = `In each step of ${length} events.`;
    const typical = data.constantCosts ? "" : ", for an event with the mean costs of a positive";
    const threshold = [{ name: "threshold", kind: "step", value: (step) => step.threshold }];
    return [
      priced && overTime("Cost over time", step, added("cost")),
      priced && { ...overTime("Total cost", "So far.", soFar("cost")), y: {} },
      overTime("Policy over time", `The score from which it flags${typical}.`, threshold),
      overTime("Flags over time", step, added("flagged")),
      !priced && overTime("Recall", "So far.", soFar("recall")),
      !priced && overTime("Precision", "So far.", soFar("precision")),
    ].filter(Boolean);
  }

  function replayPage() {
    const key = priced ? "cost" : "balanced_accuracy";
    const keys = MEASURES.filter((each) => each !== "threshold");
    const cells = (figures) => keys.map((each) => writerOf(each)(figures[each]));
    const rows = contestants().map(([name, pick]) => [name, ...cells(pick(findings))]);
    const headings = [{ text: "Policy", words: true }, ...keys.map((each) => NAMES[each])];
    const tileOf = (name, { [key]: figure, recall }) =>
      tile(`${NAMES[key]}, ${name}`, writerOf(key)(figure), `recall ${share(recall)}`);
    const tiles = contestants().slice(0, 3).map(([name, pick]) => tileOf(name, pick(findings)));
    return {
      tiles: [...tiles, rowsTile()],
      above: [card("Policies", note("Priced by the true labels."), table(headings, rows))],
      charts: replayCharts(),
      below: [],
    };
  }

  // The page

  const page = data.command === "tune" ? tunePage() : replayPage();
  const sources = data.sources.join(", ") || "stdin";
  const grid = element("section", "grid");
  const given = data.options.map(([name, value]) => [`--${name}`, value]);
  const options = table(["Option", { text: "Value", words: true }], given);
  document.title = `weir ${data.command}: ${sources}`;
  document
    .querySelector("header")
    .append(element("h1", "", `weir ${data.command}`), element("span", "note", sources));
  document
    .querySelector("main")
    .append(
      element("section", "tiles", ...page.tiles),
      notesCard(),
      ...page.above,
      grid,
      ...page.below,
      card(`Made by weir ${data.version}`, options),
    );
  for (const spec of page.charts) chart(grid, { height: 280, ...spec });
})();
