// The list: search it, sort it, and walk down its levels.

const PAGE = 25;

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
  scope: root,
  level: context.levels[0],
  query: "",
  onlyFlagged: false,
  sort: { field: "forecast", descending: true },
  shown: PAGE,
};

function change(update) {
  Object.assign(view, { shown: PAGE }, update);
  const focused = document.activeElement?.dataset.control;
  showList();
  if (focused) document.querySelector(`[data-control="${focused}"]`)?.focus();
}

/** Shows what the address names, and says whether that is another part of the list. */
function placeList(address) {
  const named = nodesByName.get(address.get("in"));
  const scope = named && !named.isLeaf ? named : root;
  const [below, wanted] = [levelsBelow(scope), levelNamed(address.get("by"))];
  const place = {
    scope,
    level: below.includes(wanted) ? wanted : below[0],
    query: address.get("q") ?? "",
    onlyFlagged: address.has("flagged"),
  };
  const hasMoved = Object.entries(place).some(([name, value]) => view[name] !== value);
  if (byId("search").value !== place.query) byId("search").value = place.query;
  byId("only-flagged").checked = place.onlyFlagged;
  if (hasMoved || !byId("list").firstChild) change(place);
  return hasMoved;
}

const searchWords = () => searchable(view.query).split(/\s+/).filter(Boolean);

/** A search looks through the whole project, since a reader need not know where a name belongs. */
function matching() {
  const words = searchWords();
  const scope = words.length > 0 ? root : view.scope;
  const level = view.level.join();
  const isAtLevel = (node) => words.length > 0 || view.onlyFlagged || node.level.join() === level;
  return nodes.filter(
    (node) =>
      node !== scope &&
      isWithin(node, scope) &&
      isAtLevel(node) &&
      (!view.onlyFlagged || node.concerns.length > 0) &&
      words.every((word) => textOf(node).includes(word)),
  );
}

/** In words, since a printed list has no controls. */
function caption(found) {
  const hasTotals = found.some((node) => !node.isLeaf);
  const where = view.scope === root ? "" : ` within ${view.scope.label}`;
  const kind = view.onlyFlagged ? "Those that need attention" : `By ${levelName(view.level)}`;
  const among = view.onlyFlagged ? "among all that need attention" : "in the whole project";
  return [
    searchWords().length > 0 ? `Matches for “${view.query.trim()}” ${among}.` : `${kind}${where}.`,
    hasTotals && " A total’s error is that of the sum of its combos.",
  ];
}

function textOf(node) {
  const titles = node.dormant ? ["dormant"] : node.concerns.map(([title]) => title);
  const words = [node.label, node.name, ...node.keys, node.model, ...titles];
  return (node.text ??= searchable(words.join(" ")));
}

/** Dormant rows, and those without a value, come last in either direction. */
function inOrder(one, other) {
  if (one.dormant !== other.dormant) return one.dormant ? 1 : -1;
  const { field, descending } = view.sort;
  const [a, b] = [one[field], other[field]];
  if (a == null || b == null) return (a == null) - (b == null);
  const order = typeof a === "string" ? collator.compare(a, b) : a - b;
  return descending ? -order : order;
}

function showList() {
  const found = matching().sort(inOrder);
  const shown = found.slice(0, view.shown);
  const isFiltered = searchWords().length > 0 || view.onlyFlagged;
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
  refill(byId("listed"), caption(found));
  byId("list").hidden = found.length === 0;
  byId("more").hidden = shown.length === found.length;
  if (context.levels.length > 1) showPlace(isFiltered);
}

function showPlace(isFiltered) {
  const tab = (level) =>
    button(
      {
        "aria-pressed": !isFiltered && level === view.level,
        "data-control": `level-${level}`,
        click: () => go({ by: levelName(level), q: "", flagged: "" }),
      },
      levelName(level),
    );
  const isInside = view.scope !== root && searchWords().length === 0;
  const trail = [...new Set([root, ...trailOf(view.scope)])];
  refill(byId("trail"), isInside && crumbs(trail, linkInto));
  refill(byId("levels"), levelsBelow(view.scope).map(tab));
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
    if (!event.target.closest("a, button")) go({ combo: node.name });
  };
  const cell = ({ field, kind, format, cell }) =>
    html(field === "label" ? "th" : "td", { class: kind }, cell ? cell(node) : format(node[field]));
  return html("tr", { click: open }, columns.map(cell));
}

function nameCell(node) {
  const drill = { class: "button drill", href: linkInto(node) };
  return [
    html("a", { class: "name", href: linkTo(node) }, node.label),
    node.concerns.map(([title, text]) => [" ", flag(title, text)]),
    node.dormant && [" ", html("span", { class: "flag quiet" }, "Dormant")],
    !node.isLeaf && [" ", html("a", drill, counted(node.combos, "combo"))],
  ];
}

function errorCell(node) {
  return percent(node.error) + (node.searched ? "†" : "");
}
