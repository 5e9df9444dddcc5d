// The panel that opens on one combo or total.

const panel = byId("detail");

function openDetail(node) {
  const detail = detailOf(node);
  const figure = html("figure", {});
  refill(
    panel,
    html(
      "article",
      {},
      detailHeader(node),
      detailTiles(node),
      detailNotices(node),
      detail ? [figure, explanation(node, detail), forecastTable(detail.lines)] : noRoom(),
    ),
  );
  if (!panel.open) panel.showModal();
  panel.scrollTop = 0;
  if (detail) showChart(figure, detail, `History and forecast of ${node.label}`);
}

function detailHeader(node) {
  const breakDown = () => {
    panel.close();
    drillInto(node);
  };
  return html(
    "header",
    {},
    html(
      "div",
      {},
      html("p", { class: "note" }, levelName(node.level)),
      html("h2", { id: "detail-title" }, node.label),
    ),
    !node.isLeaf && button({ click: breakDown }, "Break down"),
    button({ click: () => panel.close() }, "Close"),
  );
}

function detailTiles(node) {
  const tile = (label, figure, aside) =>
    html(
      "div",
      { class: "tile" },
      html("dt", {}, label),
      html(
        "dd",
        {},
        html("span", { class: "figure" }, figure),
        html("span", { class: "aside" }, aside),
      ),
    );
  const errorLabel = node.searched ? "Error, not held out" : "Error";
  return html(
    "dl",
    { class: "tiles" },
    tile("Forecast", amount(node.forecast), context.outlook),
    tile("Against last year", signedPercent(node.change), "Like for like"),
    node.revision != null && tile("Revised by", signedPercent(node.revision), "Since last version"),
    tile(errorLabel, percent(node.error), `Seasonal naive ${percent(node.naive)}`),
  );
}

function detailNotices(node) {
  const notices = [
    ...node.concerns.map(([title, text]) => [html("span", { class: "flag" }, title), " ", text]),
    node.note,
    node.leftOut && `Leaves out ${counted(node.leftOut, "combo")} with no forecast.`,
    !node.isLeaf &&
      `The sum of ${counted(node.combos - (node.leftOut ?? 0), "combo")}, as is its backtest.`,
  ];
  return html(
    "ul",
    { class: "notices" },
    notices.map((one) => one && html("li", {}, one)),
  );
}

const noRoom = () =>
  html(
    "p",
    { class: "caveats" },
    "To keep this page small, its chart and models were left out. The project’s tables have them.",
  );

function explanation(node, { blend, drivers, pattern = [], rationale, planner }) {
  const part = (title, ...content) => html("div", {}, html("h3", {}, title), content);
  return [
    rationale &&
      part(
        planner === "llm" ? "Why, in the LLM’s words" : "Why the rules chose this",
        html("blockquote", {}, rationale),
      ),
    html(
      "div",
      { class: "columns" },
      blend && part(node.isLeaf ? "The blend" : "Its own blend, before reconciling", shares(blend)),
      (drivers || pattern.length > 0) &&
        part(
          "Drivers",
          html(
            "ul",
            { class: "facts" },
            pattern.map((fact) => html("li", {}, fact)),
          ),
          drivers && [
            html("p", { class: "note" }, "What its machine-learning models rely on most:"),
            shares(drivers),
          ],
        ),
    ),
  ];
}

function shares(pairs) {
  const row = ([name, share]) =>
    html(
      "li",
      {},
      html("span", {}, name),
      html(
        "span",
        { class: "track" },
        html("span", { class: "ours", style: `width: ${100 * share}%` }),
      ),
      html("span", { class: "number" }, percent(share)),
    );
  return html("ul", { class: "bars" }, pairs.map(row));
}

function forecastTable(lines = {}) {
  if (!lines.forecast) return null;
  const format = columnFormat(lines.forecast[1]);
  const single = (kind) => (step) => format(valueAt(lines[kind], step));
  const range = (level) => (step) =>
    `${single(`lo_${level}`)(step)} to ${single(`hi_${level}`)(step)}`;
  const columns = [
    ["Forecast", single("forecast"), "number"],
    lines.hi_80 && ["80% interval", range(80), "number"],
    lines.hi_95 && ["95% interval", range(95), "number minor"],
    lines.year_ago && ["Last year", single("year_ago"), "number minor"],
  ].filter(Boolean);
  const heads = columns.map(([name, , kind]) => html("th", { class: kind }, name));
  const row = (step) =>
    html(
      "tr",
      {},
      html("th", {}, periodLabel(step)),
      columns.map(([, text, kind]) => html("td", { class: kind }, text(step))),
    );
  return html(
    "table",
    { class: "values" },
    html("thead", {}, html("tr", {}, html("th", {}, "Period"), heads)),
    html("tbody", {}, stepsOf(lines.forecast).map(row)),
  );
}
