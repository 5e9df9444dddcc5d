// Events, overrides and proposals: which of them touch a node, their marks and their table.

const FIRST_STATEMENTS = 8;
const STATEMENT_NAMES = { event: "Event", override: "Override", proposal: "Proposed event" };

function statementsAbout(node) {
  const leaves = nodes.filter((one) => one.isLeaf && isWithin(one, node));
  const touches = (named) =>
    isWithin(named, node) || isWithin(node, named) || leaves.some((one) => isWithin(one, named));
  const agrees = ({ keys }) =>
    node.level.every((at) => [null, node.keys[at]].includes(keys[at] ?? null));
  const found = statements.filter((one) => agrees(one) && touches(one));
  // Those of one period share a mark on the chart.
  const steps = [...new Set(found.map((one) => one.step))].filter(periodLabel);
  return found.map((one) => ({ ...one, mark: steps.indexOf(one.step) + 1 }));
}

function statementTable(found) {
  if (found.length === 0) return null;
  const subject = (one) => {
    const node = nodesByName.get(one.name);
    const label = one.level.length ? labelOf(one, one.level) : "All combos";
    return node ? html("a", { href: linkTo(node) }, label) : label;
  };
  const row = (one) =>
    html(
      "tr",
      {},
      html(
        "th",
        {},
        one.mark > 0 && html("span", { class: `badge ${one.kind}` }, `${one.mark}`),
        one.when,
      ),
      html("td", {}, subject(one)),
      html(
        "td",
        {},
        one.kind === "proposal" && [flag("Not yet approved"), " "],
        one.what,
        html("p", { class: "reason" }, one.reason),
      ),
      html("td", { class: "source" }, one.source),
    );
  // The latest come first where not all fit, since they are the ones that shape the forecast.
  const body = html("tbody", {}, found.slice(-FIRST_STATEMENTS).map(row));
  const showAll = ({ target }) => {
    refill(body, found.map(row));
    target.parentElement.remove();
  };
  return [
    html(
      "table",
      { class: "statements" },
      headings(["When", "Where", "What, and why", "Source"]),
      body,
    ),
    found.length > FIRST_STATEMENTS &&
      html(
        "p",
        { class: "pager" },
        `The latest ${FIRST_STATEMENTS} of ${exact(found.length)}`,
        button({ click: showAll }, "Show all"),
      ),
  ];
}

/** A numbered badge for each period, in the first row that has room, or else only a line. */
function marks(found, { first, last, top, bottom, x }) {
  const freeFrom = [-Infinity, -Infinity];
  const byStep = new Map(found.map((one) => [one.step, one]));
  return [...byStep.values()]
    .filter(({ step }) => step >= first && step <= last)
    .map(({ step, kind, mark }) => {
      const row = freeFrom.findIndex((edge) => x(step) >= edge);
      const y = top + 10 + 19 * (row < 0 ? freeFrom.length : row);
      if (row >= 0) freeFrom[row] = x(step) + 18;
      return svg(
        "g",
        { class: `mark ${kind}` },
        svg("path", { d: `M${x(step)},${y}V${bottom}` }),
        row >= 0 && [
          svg("circle", { cx: x(step), cy: y, r: 8.5 }),
          svg("text", { x: x(step), y: y + 4, "text-anchor": "middle" }, `${mark}`),
        ],
      );
    });
}
