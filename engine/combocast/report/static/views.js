// The views that every node has. The page shows the grand total's, and the panel any other's.
// Each gives nothing where there is nothing to show.

const HANDS = {
  models: "The models, against seasonal naive",
  events: "Events",
  llm: "Of those, the LLM’s",
  overrides: "Overrides",
};

function historyView(node, { lines = {}, outliers = [], decimals }) {
  if (!lines.actual && !lines.forecast) return note("There are no recent values to draw.");
  const stated = statementsAbout(node);
  const picture = chart({
    title: `History and forecast of ${node.label}`,
    strokes: strokesOf(lines),
    bands: intervalsOf(lines),
    outliers,
    stated,
    decimals,
  });
  return [picture, statementTable(stated)];
}

function proposalsView() {
  return statementTable(statements.filter((one) => one.kind === "proposal"));
}

function componentsView(node, { components, lines, decimals }) {
  if (!components) return null;
  const named = ({ name, total }) => [name, total];
  const format = withDecimals(decimals);
  const columns = [...components, { name: "Forecast", line: lines.forecast }].map(
    ({ name, line }) => [name, (step) => format(valueAt(line, step)), "number"],
  );
  const [baseline, ...effects] = components.map(named);
  return titled(
    "What the forecast is made of",
    waterfall("components", baseline, effects, ["Forecast", node.forecast]),
    note(`${outlookOf(node)}. Each effect is what it adds to an ordinary ${context.unit}.`),
    byPeriod("effects", columns, lines),
  );
}

function bridgeView(node, { bridges }) {
  if (!bridges) return null;
  const starts = context.bridges
    .map((name, nth) => ({ name, years: bridges.filter((year) => year.nth === nth) }))
    .filter(({ years }) => years.length > 0);
  const drawn = (start, year, names, sizes) =>
    sizes &&
    waterfall(
      "bridge",
      [start.name, year.ends[0]],
      sizes.map((size, at) => [names[at], size]).filter(([, size]) => size),
      ["This version", year.ends[1]],
    );
  const steps = (start) => (year) => [
    drawn(start, year, context.bridgeParts, year.parts),
    drawn(start, year, ["Price", "Volume", "Mix"], year.prices),
    note(`${year.name}, from actuals and forecast, over the periods that both reach.`),
  ];
  return titled(
    "From then to now",
    choice("From", starts, (start) => choice("Year", start.years, steps(start))),
  );
}

function alternativesView(node, { alternatives, lines, decimals }) {
  if (!alternatives) return null;
  const others = alternatives.map((one) => {
    const [name, isScenario] = context.alternatives[one.nth];
    return { ...one, name, isScenario, kind: `other-${one.nth % 6}${isScenario ? "" : " dashed"}` };
  });
  const columns = [
    ["Scenario or version", (one) => [html("i", { class: `key ${one.kind}` }), one.name]],
    ["Periods", ({ span }) => [...new Set(span.map(periodLabel))].join(" to "), "minor"],
    ["Its total", ({ sums }) => amount(sums[0]), "number"],
    ["This forecast", ({ sums }) => amount(sums[1]), "number minor"],
    ["Its difference", ({ sums }) => signedAmount(sums[0] - sums[1]), "number"],
    ["%", ({ sums }) => signedPercent(changeOf(...sums)), "number"],
  ];
  const scenarios = others.filter((one) => one.isScenario);
  const beside = titled(
    "Beside the forecast",
    table("alternatives", columns, others),
    chart({
      title: `Scenarios and labelled versions of ${node.label}`,
      strokes: [...strokesOf(closeUp(lines)), ...others],
      decimals,
    }),
  );
  if (scenarios.length === 0) return beside;
  const title = scenarios.length > 1 ? "Inside each scenario" : `Inside ${scenarios[0].name}`;
  return [beside, titled(title, choice("Scenario", scenarios, (one) => scenarioView(node, one)))];
}

function fanView(node, { fan, lines, decimals }) {
  if (!fan) return null;
  const levels = fan.map((line, at) => ({ line, name: `${exact(100 * context.quantiles[at])}%` }));
  const pairs = Math.floor(levels.length / 2);
  const bands = levels.slice(0, pairs).map((low, at) => {
    const high = levels.at(-1 - at);
    return { name: `${low.name} to ${high.name}`, low: low.line, high: high.line };
  });
  const middle = levels.length % 2 ? [{ ...levels[pairs], kind: "other-3 dashed" }] : [];
  const format = withDecimals(decimals);
  const columns = levels.map(({ name, line }) => [
    name,
    (at) => format(valueAt(line, at)),
    "number",
  ]);
  return titled(
    "The range of what may happen",
    chart({
      title: `Quantiles of ${node.label}`,
      strokes: [...strokesOf(closeUp(lines)), ...middle],
      bands: bands.reverse(),
      decimals,
    }),
    note(
      "Each percentage is the chance that the actual is at most that figure.",
      levels.length < context.quantilesAsked &&
        ` These are ${levels.length} of the ${context.quantilesAsked} in forecast_quantiles.`,
    ),
    byPeriod("quantiles", columns, lines),
  );
}

/** A wide table, folded away. */
function byPeriod(kind, columns, { forecast }) {
  const values = table(`values ${kind}`, [["Period", periodLabel], ...columns], stepsOf(forecast));
  return html("details", {}, html("summary", {}, `By ${context.unit}`), scrolling(values));
}

function valueAddedView(node, { valueAdded }) {
  if (!valueAdded) return null;
  const rows = Object.keys(HANDS)
    .filter((hand) => hand in valueAdded)
    .map((hand) => [HANDS[hand], ...valueAdded[hand]]);
  const verdict = ([, , without, within]) =>
    without === within
      ? "No difference"
      : `${within < without ? "Helped" : "Hurt"}, by ${amount(Math.abs(without - within))}`;
  const columns = [
    ["Step", ([name]) => name],
    ["Values", ([, count]) => exact(count), "number minor"],
    ["Missed without", ([, , without]) => amount(without), "number"],
    ["Missed with", ([, , , within]) => amount(within), "number"],
    ["Verdict", verdict, "verdict"],
  ];
  return titled(
    "Whether each step added value",
    table("value-added", columns, rows),
    note("Each combo’s misses, added up over the issued forecasts that the step touched."),
  );
}

function valuesView(node, { lines = {}, decimals }) {
  if (!lines.forecast) return null;
  const format = withDecimals(decimals);
  const single = (kind) => (step) => format(valueAt(lines[kind], step));
  const range = (level) => (step) =>
    `${single(`lo_${level}`)(step)} to ${single(`hi_${level}`)(step)}`;
  const columns = [
    ["Period", periodLabel],
    ["Forecast", single("forecast"), "number"],
    lines.model && [LINE_NAMES.model, single("model"), "number"],
    lines.hi_80 && ["80% interval", range(80), "number"],
    lines.hi_95 && ["95% interval", range(95), "number minor"],
    lines.year_ago && ["Last year", single("year_ago"), "number minor"],
  ];
  return titled(`By ${context.unit}`, table("values forecasts", columns, stepsOf(lines.forecast)));
}

/** The forecast, and a little of the history that leads to it. */
function closeUp({ actual, forecast }) {
  const first = Math.max(actual?.[0] ?? 0, -Math.max(Math.ceil(lastStep / 2), 3));
  return { actual: actual && [first, actual[1].slice(first - actual[0])], forecast };
}

const VIEWS = {
  history: historyView,
  fiscal: fiscalView,
  budget: budgetView,
  bridge: bridgeView,
  components: componentsView,
  alternatives: alternativesView,
  fan: fanView,
  valueAdded: valueAddedView,
  values: valuesView,
};
