/*
 * Charts and tables for weir's pages, styled by charts.css. It defines one name, `weir`. Every
 * string is set as text and never parsed as markup, and nothing here needs inline styles.
 *
 *   weir.chart(parent, spec)   appends a <figure class="card">; returns a function that takes a
 *                              new spec. The chart follows the width of its card.
 *
 *   spec    {title, note, x: AXIS, y: AXIS, series: [SERIES], marks: [{x, label}], height, empty}
 *           `marks` are labelled verticals, and `empty` is what to say when there is no data.
 *   AXIS    {label, scale: "linear" | "log" | "time", min, max, format, ticks}
 *           Times are in milliseconds and shown in UTC. A linear y axis includes 0 unless it has a
 *           `min`. `format` turns a number into text, and `ticks` lists the values to name.
 *   SERIES  {name, kind, data, colour, dashed}
 *           kind    "line" (the default), "step" (a value holds until the next x) or "points"
 *           data    [[x, y], ...]; [x, y, low, high] adds a band, or a bar to a point.
 *                   A null leaves a gap, as does a value that a log axis has no place for.
 *           colour  0 to 5, or "muted"; by default, the series' place in the list
 *           A series with no name is left out of the legend and the hover values.
 *
 *   weir.element(tag, classes, ...children)   children are nodes or strings
 *   weir.table(headings, rows)                cells are too; a heading may be {text, words: true}
 *                                             for a column of prose, not figures
 *   weir.format.number, .count, .percent, .time, .duration (of seconds)   null gives a dash
 *
 * charts.css also has: body > header, main, .grid (of cards), .card, .wide, .note, .tiles of
 * .tile (h2, .figure, .note), and .badge with .good, .warning or .bad.
 */
/* exported weir */
"use strict";

const weir = (() => {
  const SECOND = 1000;
  const MINUTE = 60 * SECOND;
  const HOUR = 60 * MINUTE;
  const DAY = 24 * HOUR;
  const LETTER = 6.5; // the width of one in a chart, in pixels, near enough

  // Text

  const orDash = (write) => (value) => (Number.isFinite(value) ? write(value) : "–");
  const writer = (options) => new Intl.NumberFormat("en", options).format;
  const whole = writer({ maximumFractionDigits: 0 });
  const precise = writer({ maximumSignificantDigits: 3 });
  const compact = writer({ maximumSignificantDigits: 4, notation: "compact" });
  const isTiny = (value) => value !== 0 && Math.abs(value) < 1e-5;
  const iso = (time) => new Date(time).toISOString().replace("T", " ");

  function number(value) {
    if (isTiny(value)) return Number(value.toPrecision(3)).toExponential();
    if (Math.abs(value) >= 1e7) return compact(value);
    return Math.abs(value) >= 100 ? whole(value) : precise(value);
  }

  function duration(seconds) {
    const units = [
      [DAY, "d"],
      [HOUR, "h"],
      [MINUTE, "min"],
    ];
    const [size, name] = units.find(([size]) => seconds * SECOND >= size) || [SECOND, "s"];
    return `${number(Number(((seconds * SECOND) / size).toFixed(1)))} ${name}`;
  }

  const format = {
    number: orDash(number),
    count: orDash(whole),
    percent: orDash((share) => `${number(100 * share)}%`),
    time: orDash((time) => iso(time).slice(0, -5)),
    duration: orDash(duration),
  };

  // Nodes

  function element(tag, classes, ...children) {
    const node = document.createElement(tag);
    if (classes) node.className = classes;
    node.append(...children);
    return node;
  }

  function shape(tag, attributes, ...children) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }

  function table(headings, rows) {
    const classes = headings.map((heading) => (heading.words ? "words" : ""));
    const row = (tag, cells) =>
      element("tr", "", ...cells.map((cell, i) => element(tag, classes[i], cell)));
    const names = headings.map((heading) => (heading.words ? heading.text : heading));
    const head = element("thead", "", row("th", names));
    const body = element("tbody", "", ...rows.map((cells) => row("td", cells)));
    return element("div", "scrolls", element("table", "", head, body));
  }

  // Axes

  function multiples(step, low, high) {
    const first = Math.ceil(low / step - 1e-9);
    const length = Math.min(Math.floor(high / step + 1e-9) - first + 1, 100);
    return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(14)));
  }

  function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * [1, 2, 5, 10].find((factor) => power * factor >= least);
  }

  function linearTicks(low, high, most) {
    const step = roundStep((high - low) / most);
    const isLarge = Math.max(-low, high) >= 1e4 && step >= Math.max(-low, high) / 100;
    const exact = writer({ maximumSignificantDigits: 12 });
    const write = isLarge ? compact : (value) => (isTiny(value) ? number(value) : exact(value));
    return { values: multiples(step, low, high), write };
  }

  function logTicks(low, high, most) {
    const [from, to] = [Math.log10(low), Math.log10(high)];
    if (to - from < 1) return linearTicks(low, high, most);
    const factors = 3 * (to - from) <= most ? [1, 2, 5] : [1];
    const values = multiples(Math.ceil((to - from) / most), from - 1, to)
      .flatMap((power) => factors.map((factor) => Number(`${factor}e${power}`)))
      .filter((value) => value >= low && value <= high);
    return { values, write: (value) => (value >= 1e4 ? compact(value) : number(value)) };
  }

  function timeTicks(low, high, most) {
    const least = (high - low) / most;
    const steps = [
      ...[1, 2, 5, 15, 30].map((count) => count * SECOND),
      ...[1, 2, 5, 15, 30].map((count) => count * MINUTE),
      ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
    ];
    const step = steps.find((step) => step >= least) || DAY * Math.ceil(roundStep(least / DAY));
    const date = high - low > 300 * DAY ? { year: "numeric" } : { day: "numeric" };
    const day = new Intl.DateTimeFormat("en", { month: "short", ...date, timeZone: "UTC" }).format;
    const write = (time) => (time % DAY ? iso(time).slice(11, step < MINUTE ? 19 : 16) : day(time));
    return { values: multiples(step, low, high), write };
  }

  const SCALES = {
    linear: { ticks: linearTicks, write: format.number, warp: (value) => value },
    log: { ticks: logTicks, write: format.number, warp: Math.log },
    time: { ticks: timeTicks, write: format.time, warp: (value) => value },
  };

  const fits = (spec, value) => Number.isFinite(value) && (spec.scale !== "log" || value > 0);

  function extent(spec, values, isVertical) {
    const usable = values.filter((value) => fits(spec, value));
    let low = usable.reduce((a, b) => Math.min(a, b));
    let high = usable.reduce((a, b) => Math.max(a, b));
    if (isVertical && spec.scale !== "log") {
      [low, high] = fits(spec, spec.min) ? [low, high] : [Math.min(low, 0), Math.max(high, 0)];
      high += 0.05 * (high - low);
    }
    if (fits(spec, spec.min)) low = spec.min;
    if (fits(spec, spec.max)) high = spec.max;
    if (high > low) return [low, high];
    if (spec.scale === "log") return [low / 2, low * 2];
    const margin = spec.scale === "time" ? MINUTE : Math.abs(low) / 10 || 1;
    return [low === 0 ? 0 : low - margin, low + margin];
  }

  // `share` tells how far along the axis a value lies, from 0 to 1.
  function axis(spec, data, mostTicks, isVertical) {
    const { ticks, write, warp } = SCALES[spec.scale || "linear"];
    const [low, high] = extent(spec, data, isVertical);
    const made = ticks(low, high, Math.max(mostTicks, 2));
    const values = spec.ticks
      ? spec.ticks.filter((tick) => tick >= low && tick <= high)
      : made.values;
    return {
      ticks: values.map((value) => ({ value, text: (spec.format || made.write)(value) })),
      write: spec.format || write,
      share: (value) => (warp(value) - warp(low)) / (warp(high) - warp(low)),
    };
  }

  // The axes, and where they put things. Marks stand in rows above the plot, so that none collide.
  function layOut(spec, width) {
    const points = spec.series.flatMap((series) => series.runs.flat());
    const marked = spec.marks.map((mark) => mark.x);
    const y = axis(
      spec.y,
      points.flatMap((point) => point.slice(1)),
      spec.height / 42,
      true,
    );
    const left = 12 + LETTER * Math.max(2, ...y.ticks.map((tick) => tick.text.length));
    const right = width - 16;
    const x = axis(spec.x, points.map((point) => point[0]).concat(marked), (right - left) / 70);
    x.place = (value) => left + (right - left) * x.share(value);

    const rowEnds = [];
    const marks = spec.marks
      .filter((mark) => fits(spec.x, mark.x) && x.share(mark.x) >= 0 && x.share(mark.x) <= 1)
      .sort((a, b) => a.x - b.x)
      .map(({ x: value, label = "" }) => {
        const size = LETTER * label.length;
        const middle = Math.max(Math.min(x.place(value), width - size / 2), size / 2);
        const free = rowEnds.findIndex((end) => end + 8 < middle - size / 2);
        const row = free < 0 ? rowEnds.length : free;
        if (label) rowEnds[row] = middle + size / 2;
        return { at: x.place(value), label, middle, row: label ? row : 0 };
      });

    const top = 8 + 14 * Math.max(rowEnds.length, spec.y.label ? 1 : 0);
    const bottom = spec.height - (spec.x.label ? 38 : 22);
    y.place = (value) => bottom - (bottom - top) * y.share(value);
    return { x, y, marks, left, right, top, bottom, width };
  }

  // Drawing

  function drawAxes(spec, { x, y, left, right, top, bottom }) {
    const text = (anchor, x, y, words) => shape("text", { x, y, "text-anchor": anchor }, words);
    const rule = (d) => shape("path", { class: "rule", d });
    return [
      rule(`M${left},${bottom}H${right}`),
      ...y.ticks.map((tick) => rule(`M${left},${y.place(tick.value)}H${right}`)),
      ...y.ticks.map((tick) => text("end", left - 6, y.place(tick.value) + 4, tick.text)),
      ...x.ticks.map((tick) => rule(`M${x.place(tick.value)},${bottom}v4`)),
      ...x.ticks.map((tick) => text("middle", x.place(tick.value), bottom + 17, tick.text)),
      text("middle", (left + right) / 2, bottom + 34, spec.x.label || ""),
      text("start", 0, top - 11, spec.y.label || ""),
    ];
  }

  function drawMark({ at, label, middle, row }, { top, bottom }) {
    const y = top - 14 * row;
    const line = shape("path", { d: `M${at},${y}V${bottom}` });
    const text = shape("text", { x: middle, y: y - 4, "text-anchor": "middle" }, label);
    return shape("g", { class: "mark" }, line, text);
  }

  // The stretches of `data` between its gaps.
  function runsOf(data, isUsable) {
    const runs = [[]];
    for (const point of data) {
      if (isUsable(point)) runs[runs.length - 1].push(point);
      else runs.push([]);
    }
    return runs.filter((run) => run.length);
  }

  function drawSeries(spec, series, { x, y, bottom }) {
    const height = (value) => (fits(spec.y, value) ? y.place(value) : bottom);
    const at = (across, up) => `${x.place(across).toFixed(1)},${height(up).toFixed(1)}`;
    const trace = (run, column) =>
      run.flatMap((point, i) => {
        const corner = series.kind === "step" && i ? [at(point[0], run[i - 1][column])] : [];
        return [...corner, at(point[0], point[column])];
      });
    const path = (kind, pieces) => shape("path", { class: kind, d: pieces.join("") });
    const dots = (points) =>
      path(
        "dots",
        points.map((point) => `M${at(point[0], point[1])}h0`),
      );
    const banded = series.runs.flatMap((run) =>
      runsOf(run, (point) => Number.isFinite(point[2]) && Number.isFinite(point[3])),
    );
    const bar = (point) => `M${at(point[0], point[2])}L${at(point[0], point[3])}`;
    const band = (run) => `M${[...trace(run, 2), ...trace(run, 3).reverse()].join("L")}Z`;
    const parts =
      series.kind === "points"
        ? [path("bars", banded.flat().map(bar)), dots(series.runs.flat())]
        : [
            path("band", banded.map(band)),
            path(
              "line",
              series.runs.map((run) => `M${trace(run, 1).join("L")}`),
            ),
            dots(series.runs.filter((run) => run.length === 1).flat()),
          ];
    return shape("g", { class: series.classes }, ...parts);
  }

  const keyOf = (series, words) =>
    element("span", "key", element("i", `${series.classes} ${series.kind || "line"}`), words);

  // Hovering

  // The point of a series that stands for the place `across`, or none if it is far from all.
  function pointAt(series, across, x) {
    const points = series.runs.flat();
    const distance = (point) => Math.abs(x.place(point[0]) - across);
    const before = points.filter((point) => x.place(point[0]) <= across).pop();
    if (series.kind === "step" && before) return before;
    const nearest = points.reduce((a, b) => (distance(b) < distance(a) ? b : a), points[0]);
    return nearest && distance(nearest) < 40 ? nearest : null;
  }

  function drawHover(spec, { x, y, top, bottom, width }, across) {
    const found = spec.series
      .map((series) => ({ series, point: series.name && pointAt(series, across, x) }))
      .filter(({ point }) => point);
    if (!found.length) return { shapes: [], tips: [] };
    const distance = (value) => Math.abs(x.place(value) - across);
    const anchor = found.map(({ point }) => point[0]).sort((a, b) => distance(a) - distance(b))[0];
    const lines = found.map(({ series, point: [where, value, low, high] }) => {
      const range = low < high ? ` (${y.write(low)} to ${y.write(high)})` : "";
      const elsewhere = where === anchor || series.kind === "step" ? "" : ` at ${x.write(where)}`;
      return keyOf(series, `${series.name}: ${y.write(value)}${range}${elsewhere}`);
    });
    const side = across < width / 2 ? "right" : "left";
    const tip = element("div", `tip ${side}`, element("b", "", x.write(anchor)), ...lines);
    const rings = found.map(({ series, point }) => {
      const cx = x.place(series.kind === "step" ? anchor : point[0]);
      return shape("circle", { class: `ring ${series.classes}`, cx, cy: y.place(point[1]), r: 4 });
    });
    const hair = shape("path", { class: "hair", d: `M${x.place(anchor)},${top}V${bottom}` });
    return { shapes: [hair, ...rings], tips: [tip] };
  }

  // Charts

  function complete(given) {
    const spec = { x: {}, y: {}, series: [], marks: [], height: 220, empty: "No data", ...given };
    spec.series = spec.series
      .map((series, i) => ({
        ...series,
        classes: `colour-${"colour" in series ? series.colour : i % 6}`.concat(
          series.dashed ? " dashed" : "",
        ),
        runs: runsOf(series.data, (point) => fits(spec.x, point[0]) && fits(spec.y, point[1])),
      }))
      .filter((series) => series.runs.length);
    return spec;
  }

  function draw(spec, frame) {
    const { width, left, right, top, bottom } = frame;
    // An inner <svg> clips the series, with room for a dot on the edge.
    const box = { x: left - 4, y: top - 4, width: right - left + 8, height: bottom - top + 8 };
    const viewBox = Object.values(box).join(" ");
    const series = spec.series.map((series) => drawSeries(spec, series, frame));
    return shape(
      "svg",
      { width, height: spec.height, role: "img", "aria-label": spec.title || "" },
      ...drawAxes(spec, frame),
      ...frame.marks.map((mark) => drawMark(mark, frame)),
      shape("svg", { ...box, viewBox }, ...series),
    );
  }

  function chart(parent, first) {
    const title = element("h2");
    const note = element("p", "note");
    const legend = element("div", "legend");
    const plot = element("div", "plot");
    const picture = element("div");
    const overlay = element("div", "overlay");
    plot.append(picture, overlay);
    parent.append(element("figure", "card", element("figcaption", "", title, note), legend, plot));
    let spec, frame, across;

    function hover() {
      if (!frame || across === undefined) return overlay.replaceChildren();
      const { shapes, tips } = drawHover(spec, frame, across);
      const size = { width: frame.width, height: spec.height };
      overlay.replaceChildren(shape("svg", size, ...shapes), ...tips);
    }

    function redraw() {
      frame = spec.series.length ? layOut(spec, Math.max(plot.clientWidth, 160)) : null;
      picture.replaceChildren(frame ? draw(spec, frame) : element("p", "empty", spec.empty));
      hover();
    }

    function update(given) {
      spec = complete(given);
      title.textContent = spec.title || "";
      note.textContent = spec.note || "";
      const named = spec.series.filter((series) => series.name);
      legend.replaceChildren(...(named.length > 1 ? named : []).map((s) => keyOf(s, s.name)));
      redraw();
    }

    for (const type of ["pointermove", "pointerdown", "pointerleave"])
      plot.addEventListener(type, (event) => {
        const isOver = type !== "pointerleave";
        across = isOver ? event.clientX - plot.getBoundingClientRect().left : undefined;
        hover();
      });
    new ResizeObserver(() => frame && frame.width !== plot.clientWidth && redraw()).observe(plot);
    update(first);
    return update;
  }

  return { chart, element, table, format };
})();
