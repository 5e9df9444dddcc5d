// The list: search it, sort it, and walk down its levels.

const PAGE = 25;
const collator = new Intl.Collator("en", { numeric: true });

const COLUMNS = [
  { field: "label", cell: nameCell },
  { title: "Trend", kind: "minor", cell: (node) => sparkline(detailOf(node)?.lines) },
  { title: "Forecast", field: "forecast", kind: "number", format: amount },
  { title: "On last year", field: "change", kind: "number", format: signedPercent },
  { title: "Revised", field: "revision", kind: "number minor", format: signedPercent },
  { title: "Error", field: "error", kind: "number", cell: errorCell },
  { title: "Naive error", field: "naive", kind: "number minor", format: percent },
  { title: "Main model", field: "model", kind: "minor model", format: (name) => name ?? NOTHING },
];

const view = {
  trail: [grandTotal],
  level: context.levels[0],
  sort: { field: "forecast", descending: true },
  shown: PAGE,
};

function change(update) {
  Object.assign(view, { shown: PAGE }, update);
  const focused = document.activeElement?.dataset.control;
  showList();
  if (focused) document.querySelector(`[data-control="${focused}"]`)?.focus();
}

function drillInto(total) {
  const above = view.trail.filter((one) => one !== total && isWithin(total, one));
  byId("search").value = "";
  change({ trail: [...above, total], level: levelsBelow(total)[0] });
  byId("combos").scrollIntoView();
}

/** A search looks through every level, since a reader need not know where a name belongs. */
function matching() {
  const words = searchable(byId("search").value).split(/\s+/).filter(Boolean);
  const onlyFlagged = byId("only-flagged").checked;
  const [scope, level] = [view.trail.at(-1), view.level.join()];
  const isAtLevel = (node) => words.length > 0 || onlyFlagged || node.level.join() === level;
  return nodes.filter(
    (node) =>
      node !== scope &&
      isWithin(node, scope) &&
      isAtLevel(node) &&
      (!onlyFlagged || node.concerns.length > 0) &&
      words.every((word) => textOf(node).includes(word)),
  );
}

function textOf(node) {
  const titles = node.concerns.map(([title]) => title);
  return (node.text ??= searchable([node.label, node.name, node.model, ...titles].join(" ")));
}

/** Rows without a value come last in either direction. */
function inOrder(one, other) {
  const { field, descending } = view.sort;
  const [a, b] = [one[field], other[field]];
  if (a == null || b == null) return (a == null) - (b == null);
  const order = typeof a === "string" ? collator.compare(a, b) : a - b;
  return descending ? -order : order;
}

function showList() {
  const found = matching().sort(inOrder);
  const shown = found.slice(0, view.shown);
  const isFiltered = byId("search").value.trim() !== "" || byId("only-flagged").checked;
  const columns = COLUMNS.filter(({ field }) => !field || found.some((node) => field in node));
  refill(
    byId("list"),
    html(
      "thead",
      {},
      html(
        "tr",
        {},
        columns.map((column) => heading(column, isFiltered)),
      ),
    ),
    html(
      "tbody",
      {},
      shown.map((node) => row(node, columns)),
    ),
  );
  byId("count").textContent = found.length
    ? `Showing ${exact(shown.length)} of ${exact(found.length)}`
    : "Nothing matches.";
  byId("list").hidden = found.length === 0;
  byId("more").hidden = shown.length === found.length;
  if (context.levels.length > 1) showPlace(isFiltered);
}

function showPlace(isFiltered) {
  const crumb = (total) =>
    total === view.trail.at(-1)
      ? html("strong", {}, total.label)
      : button({ click: () => drillInto(total) }, total.label);
  const tab = (level) =>
    button(
      {
        "aria-pressed": !isFiltered && level === view.level,
        "data-control": `level-${level}`,
        click: () => {
          byId("search").value = "";
          byId("only-flagged").checked = false;
          change({ level });
        },
      },
      levelName(level),
    );
  refill(
    byId("trail"),
    view.trail.length > 1 && view.trail.map((one) => html("span", {}, crumb(one))),
  );
  refill(byId("levels"), levelsBelow(view.trail.at(-1)).map(tab));
}

function heading({ title, field, kind }, isFiltered) {
  const text = title ?? (isFiltered ? "Name" : levelName(view.level));
  if (!field) return html("th", { class: kind }, text);
  const isSorted = field === view.sort.field;
  const descending = isSorted ? !view.sort.descending : Boolean(kind?.includes("number"));
  const direction = view.sort.descending ? "descending" : "ascending";
  return html(
    "th",
    { class: kind, "aria-sort": isSorted ? direction : null },
    button({ "data-control": field, click: () => change({ sort: { field, descending } }) }, text),
  );
}

function row(node, columns) {
  const open = (event) => {
    if (!event.target.closest("a, button")) location.hash = linkTo(node);
  };
  const cell = ({ field, kind, format, cell }) =>
    html(field === "label" ? "th" : "td", { class: kind }, cell ? cell(node) : format(node[field]));
  return html("tr", { click: open }, columns.map(cell));
}

function nameCell(node) {
  const drill = { class: "drill", click: () => drillInto(node) };
  return [
    html("a", { href: linkTo(node) }, node.label),
    node.concerns.map(([title, text]) => [
      " ",
      html("span", { class: "flag", title: text }, title),
    ]),
    !node.isLeaf && [" ", button(drill, counted(node.combos, "combo"))],
  ];
}

function errorCell(node) {
  return percent(node.error) + (node.searched ? "†" : "");
}
