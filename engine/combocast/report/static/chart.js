// Lines, bands and marks over time, as SVG.

const LINE_NAMES = {
  actual: "Actual",
  forecast: "Forecast",
  model: "Before overrides",
  year_ago: "Last year",
  previous: `Version ${context.previous}`,
  backtest: "Backtest",
};
const MARGIN = { top: 28, right: 12, bottom: 26, left: 50 };
const TICK_STRIDES = {
  hour: [24, 48, 96, 168, 336, 672],
  day: [7, 14, 28, 56, 91, 182, 364, 728],
  week: [4, 13, 26, 52, 104, 208],
  month: [1, 3, 6, 12, 24, 48],
  quarter: [1, 2, 4, 8, 16],
  year: [1, 2, 5, 10, 20],
};

const strokesOf = (lines) =>
  Object.entries(LINE_NAMES)
    .filter(([kind]) => lines[kind])
    .map(([kind, name]) => ({ kind, name, line: lines[kind] }));

const intervalsOf = (lines) =>
  [80, 95]
    .filter((level) => lines[`hi_${level}`])
    .map((level) => ({
      name: `${level}% interval`,
      low: lines[`lo_${level}`],
      high: lines[`hi_${level}`],
    }));

/** It is drawn once it has a width, and again whenever that changes. Bands go narrowest first. */
function chart(given) {
  const content = { bands: [], outliers: [], stated: [], ...given };
  const plot = html("div", { class: "plot" });
  let drawnAt = 0;
  new ResizeObserver(() => {
    const width = plot.clientWidth;
    if (!width || width === drawnAt) return;
    drawnAt = width;
    requestAnimationFrame(() => refill(plot, drawing(content, width)));
  }).observe(plot);
  return html("figure", {}, legend(content), plot);
}

function legend({ strokes, bands, outliers, stated }) {
  const entry = (kind, name, style) =>
    html("span", {}, html("i", { class: `key ${kind}`, style }), name);
  // Each band lies on all the wider ones.
  const shade = (at) => `opacity: ${1 - 0.87 ** (bands.length - at)}`;
  return html(
    "figcaption",
    { class: "legend" },
    strokes.map(({ kind, name }) => entry(kind, name)),
    bands.map(({ name }, at) => entry("band", name, shade(at))),
    outliers.length > 0 && entry("outlier", "Outlier"),
    Object.entries(STATEMENT_NAMES).map(
      ([kind, name]) => stated.some((one) => one.kind === kind && one.mark) && entry(kind, name),
    ),
  );
}

function drawing(content, width) {
  const { title, strokes, bands, outliers, stated } = content;
  const height = Math.round(Math.min(Math.max(width * 0.42, 220), 320));
  const frame = frameFor(content, width, height);
  const actual = strokes.find(({ kind }) => kind === "actual")?.line;
  const onward = (line) => joined(line, valueAt(actual, 0));
  const overruns = overrunsOf(bands, frame);
  const picture = svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "application",
      tabindex: 0,
      "aria-label": `${title}. The arrow keys read its values.`,
    },
    future(frame),
    axes(frame),
    clipped(frame, bands.map(({ low, high }) => band(onward(low), onward(high), frame))),
    overruns.map((overrun) => arrows(overrun, frame)),
    marks(stated, frame),
    [...strokes]
      .reverse()
      .map(({ kind, line }) => stroke(kind, kind === "year_ago" ? line : onward(line), frame)),
    outliers.map((step) => dot("outlier", step, valueAt(actual, step), frame, 5)),
  );
  return [picture, tooltip(picture, content, frame), overruns.map(overrunNote)];
}

function frameFor({ strokes, bands }, width, height) {
  const [lines, edges] = [strokes.map(({ line }) => line), bands.flatMap((x) => [x.low, x.high])];
  const [first, last] = [Math.min(0, ...lines.map(([start]) => start)), lastStep];
  const ticks = valueTicks(inView(lines.flatMap(valuesOf), edges.flatMap(valuesOf)));
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const [x, y] = [scale(first, last, left, right), scale(ticks[0], ticks.at(-1), bottom, top)];
  return { first, last, left, right, top, bottom, width, ticks, x, y };
}

const valuesOf = ([, values]) => values.filter((value) => value !== null);

/** The lines' values, and the bands' as far as leaves the lines their shape. */
function inView(values, bounds) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = Math.max(high - low, Math.abs(high) / 2, Math.abs(low) / 2) / 2 || Infinity;
  return [...values, ...bounds.map((bound) => Math.min(Math.max(bound, low - room), high + room))];
}

/** For each side on which the widest band leaves the frame: at which steps, and how far. */
function overrunsOf(bands, { ticks }) {
  const sides = [
    { side: "high", sign: 1, edge: ticks.at(-1) },
    { side: "low", sign: -1, edge: ticks[0] },
  ];
  return sides.flatMap(({ side, sign, edge }) => {
    const isBeyond = (value) => value !== null && sign * (value - edge) > 0;
    const reach = (line) => sign * Math.max(...valuesOf(line).map((value) => sign * value));
    const cut = bands.filter((one) => valuesOf(one[side]).some(isBeyond));
    const widest = cut.at(-1)?.[side];
    const steps = stepsOf(widest).filter((step) => isBeyond(valueAt(widest, step)));
    const reaches = cut.map((one) => `the ${one.name} to ${amount(reach(one[side]))}`);
    return cut.length > 0 ? [{ sign, edge, steps, reaches }] : [];
  });
}

const overrunNote = ({ sign, reaches }) =>
  note(`${sign > 0 ? "▲ Above" : "▼ Below"} the chart, the range goes on: ${reaches.join(", ")}.`);

function arrows({ sign, edge, steps }, { x, y }) {
  let freeFrom = -Infinity;
  const spaced = steps.filter((step) => x(step) >= freeFrom && (freeFrom = x(step) + 10));
  const arrow = (step) => `M${x(step) - 4},${y(edge) + 3 * sign}h8l-4,${-7 * sign}z`;
  return svg("path", { class: "overrun", d: spaced.map(arrow).join("") });
}

let clips = 0;
function clipped({ left, right, top, bottom }, shapes) {
  const id = `clip-${clips++}`;
  const frame = svg("rect", { x: left, y: top, width: right - left, height: bottom - top });
  return [svg("clipPath", { id }, frame), svg("g", { "clip-path": `url(#${id})` }, shapes)];
}

const scale = (from, to, start, end) => (value) =>
  +(start + ((value - from) / (to - from || 1)) * (end - start)).toFixed(1);

/** Round values that enclose the data, from zero unless that would flatten it. */
function valueTicks(values) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (low > 0 && (low < high / 2 || low === high)) low = 0;
  if (low === high) high = low < 0 ? 0 : 1;
  const rough = (high - low) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const stride = power * [1, 2, 2.5, 5, 10].find((multiple) => multiple * power >= rough);
  const [from, to] = [Math.floor(low / stride), Math.ceil(high / stride)];
  return Array.from({ length: to - from + 1 }, (_, index) => (from + index) * stride);
}

function axes({ first, last, left, right, bottom, width, ticks, x, y }) {
  const least = (95 * (last - first)) / (right - left);
  const stride = TICK_STRIDES[context.unit].find((one) => one >= least) ?? Math.ceil(least);
  const steps = Array.from({ length: last - first + 1 }, (_, index) => first + index).filter(
    (step) => (step - 1) % stride === 0 && x(step) < width - 34,
  );
  return [
    ticks.map((value) => [
      svg("path", { class: value ? "grid" : "zero", d: `M${left},${y(value)}H${right}` }),
      svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, tickAmount(value)),
    ]),
    steps.map((step) => [
      svg("path", { class: "zero", d: `M${x(step)},${bottom}v4` }),
      svg("text", { x: x(step), y: bottom + 19, "text-anchor": "middle" }, periodLabel(step)),
    ]),
  ];
}

function future({ right, top, bottom, x }) {
  const beside = x(0) < 130 ? { x: x(0) + 6 } : { x: x(0) - 6, "text-anchor": "end" };
  return [
    svg("rect", { class: "future", x: x(0), y: top, width: right - x(0), height: bottom - top }),
    svg("text", { y: top - 7, ...beside }, `Actuals to ${periodLabel(0)}`),
    svg("path", { class: "zero", d: `M${x(0)},${top - 17}V${bottom}` }),
  ];
}

/** A line that begins just after the last actual sets out from it. */
const joined = (line, last) => (line[0] === 1 && last !== null ? [0, [last, ...line[1]]] : line);

function band(low, high, { x, y }) {
  const edge = (line) => stepsOf(line).map((step) => `${x(step)},${y(valueAt(line, step))}`);
  const points = [...edge(high), ...edge(low).reverse()].join(" ");
  return svg("polygon", { class: "band", points });
}

/** Gaps stay gaps, and a value with no neighbour becomes a dot. */
function stroke(kind, line, frame) {
  const has = (step) => valueAt(line, step) !== null;
  const steps = stepsOf(line).filter(has);
  const lone = steps.filter((step) => !has(step - 1) && !has(step + 1));
  return [
    svg("path", { class: `line ${kind}`, d: pathOf(line, steps, frame) }),
    lone.map((step) => dot(`dot ${kind}`, step, valueAt(line, step), frame, 2.5)),
  ];
}

function pathOf(line, steps, { x, y }) {
  const command = (step) => (valueAt(line, step - 1) === null ? "M" : "L");
  return steps.map((step) => `${command(step)}${x(step)},${y(valueAt(line, step))}`).join("");
}

const dot = (kind, step, value, { x, y }, r) =>
  value !== null && svg("circle", { class: kind, cx: x(step), cy: y(value), r });

/** The last few seasons and the forecast, as small as a word. */
function sparkline({ actual, forecast } = {}) {
  const [width, height] = [110, 26];
  const first = Math.max(context.firstStep, -Math.max(2 * lastStep, 24));
  const shown = (line) => stepsOf(line).filter((at) => at >= first && valueAt(line, at) !== null);
  const values = [actual, forecast].flatMap((line) => shown(line).map((at) => valueAt(line, at)));
  const frame = {
    x: scale(first, lastStep, 1, width - 1),
    y: scale(Math.min(...values), Math.max(...values), height - 2, 2),
  };
  const path = (kind, line) =>
    svg("path", { class: `line ${kind}`, d: pathOf(line, shown(line), frame).replace(/^L/, "M") });
  return svg(
    "svg",
    { class: "spark", width, height, "aria-hidden": true },
    actual && path("actual", actual),
    forecast && path("forecast", joined(forecast, valueAt(actual, 0))),
  );
}
