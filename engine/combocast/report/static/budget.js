// Where a node's gap to its budget comes from: by cause, and by the series under it.

const MOST_GAPS = 6;

function budgetView(node, { gaps, fiscal }) {
  if (!gaps) return null;
  const periods = gaps.map((gap) => {
    const { label, isCut } = context.spans[gap.at];
    return { ...gap, name: isCut ? `${label}, to ${context.labels.at(-1)}` : label };
  });
  const causes = ({ at, name, steps, split }) => {
    const { budget, total } = fiscal[at];
    const between = (kind, steps) => waterfall(kind, ["Budget", budget], steps, [name, total]);
    const level = (one) => between("gap-series", gapsBelow(node, one.level, at, total - budget));
    const levels = budgetedLevels(node, at);
    return html(
      "div",
      { class: "columns" },
      html(
        "div",
        {},
        html("h4", {}, "By cause"),
        between("gap-causes", steps),
        note("Drivers, events, reviews and overrides count in full: a budget is taken to lack them."),
      ),
      split && html("div", {}, html("h4", {}, "By price, volume and mix"), between("gap-split", split)),
      levels.length > 0 &&
        html("div", {}, html("h4", {}, "By series"), choice("Level", levels, level)),
    );
  };
  return titled("Where the gap to the budget comes from", choice("Period", periods, causes));
}

const nodesAt = (total, level) =>
  nodes.filter((one) => one.level.join() === level.join() && isWithin(one, total));

/** Not a number where the node has no budget, or the page no room for its figures. */
function gapOf(node, at) {
  const figures = detailOf(node)?.fiscal?.[at];
  return figures?.total - figures?.budget;
}

/** From the combos up. The gaps of rates do not add up. */
function budgetedLevels(total, at) {
  if (total.measure === "rate") return [];
  return levelsBelow(total)
    .filter((level) => nodesAt(total, level).some((one) => Number.isFinite(gapOf(one, at))))
    .map((level) => ({ name: levelName(level), level }))
    .reverse();
}

/** The largest, and then the rest, so that they add up to the whole. */
function gapsBelow(total, level, at, whole) {
  const all = nodesAt(total, level).map((one) => [one, gapOf(one, at)]);
  const largest = all
    .filter(([, gap]) => gap)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
    .slice(0, MOST_GAPS);
  const rest = largest.reduce((left, [, gap]) => left - gap, whole);
  const isDust = Math.abs(rest) < 1e-7 * Math.abs(detailOf(total).fiscal[at].total);
  return [
    ...largest.map(([one, gap]) => [html("a", { href: linkTo(one) }, one.label), gap]),
    ...(isDust ? [] : [["All others", rest]]),
  ];
}
