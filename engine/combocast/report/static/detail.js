// The panel that opens on one combo or total.

const MEASURE_NAMES = { balance: "Closing balance", rate: "Overall rate" };
const panel = byId("detail");

function openDetail(node) {
  const detail = detailOf(node);
  const views = [...Object.values(VIEWS), reasonsView];
  refill(
    panel,
    html(
      "article",
      {},
      detailHeader(node),
      versionNotice(),
      detailTiles(node),
      detailNotices(node),
      detail
        ? views.map((show) => show(node, detail))
        : [noRoom(), statementTable(statementsAbout(node))],
    ),
  );
  if (!panel.open) panel.showModal();
  panel.querySelector("h2").focus();
  panel.scrollTop = 0;
}

function detailHeader(node) {
  const trail = trailOf(node).slice(0, -1);
  const others = parentsOf(node).filter((parent) => !trail.includes(parent));
  const link = (total) => [" ", html("a", { href: linkTo(total) }, total.label)];
  return html(
    "header",
    {},
    html(
      "div",
      {},
      html("nav", { class: "trail note", "aria-label": "Totals above" }, crumbs(trail, linkTo)),
      html("h2", { id: "detail-title", tabindex: -1 }, node.label),
      others.length > 0 && note("Also part of", others.map(link)),
    ),
    !node.isLeaf && html("a", { class: "button", href: linkInto(node) }, "Break down"),
    button({ click: () => panel.close() }, "Close"),
  );
}

/** The panel covers the page's own, and is printed alone. */
function versionNotice() {
  const notice = document.querySelector("main > [role=note]")?.cloneNode(true);
  notice?.removeAttribute("id");
  return notice;
}

/** Each names only the keys that it adds to the one before. */
function crumbs(trail, linkOf) {
  const added = (total, at) => total.level.filter((key) => !trail[at - 1]?.level.includes(key));
  return trail.map((total, at) =>
    html("span", {}, html("a", { href: linkOf(total) }, labelOf(total, added(total, at)))),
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
  const ownError = node.searched ? "Error, not held out" : "Error";
  return html(
    "dl",
    { class: "tiles" },
    tile(MEASURE_NAMES[node.measure] ?? "Forecast", amount(node.forecast), outlookOf(node)),
    tile("Against last year", signedPercent(node.change), "Like for like"),
    node.revision != null &&
      tile("Revised by", signedPercent(node.revision), `Since version ${context.previous}`),
    node.miss != null &&
      tile("New actuals", signedPercent(node.miss), `Against version ${context.previous}`),
    tile(
      node.isLeaf || node.measure === "rate" ? ownError : "Error of the sum",
      percent(node.error),
      `Seasonal naive ${percent(node.naive)}`,
    ),
  );
}

function detailNotices(node) {
  const notices = [
    ...node.concerns.map(([title, text]) => [flag(title), " ", text]),
    node.note,
    node.dormant && "It is dormant: its latest actuals and its forecast are all zero.",
    node.leftOut && `Leaves out ${counted(node.leftOut, "combo")} with no forecast.`,
    !node.isLeaf &&
      node.measure !== "rate" &&
      `It is the sum of ${counted(node.combos - (node.leftOut ?? 0), "combo")}. Its error is that ` +
        "of their backtests added up, so their misses partly cancel.",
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
