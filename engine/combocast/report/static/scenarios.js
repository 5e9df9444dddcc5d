// What one scenario assumes, and how that leads from the forecast to its total.

function scenarioView(node, { name, nth, sums, steps }) {
  const assumed = context.assumptions[nth];
  return html(
    "div",
    { class: "columns" },
    html(
      "div",
      {},
      html("h4", {}, "What it assumes"),
      assumed
        ? assumptionList(assumed)
        : note("That was not stored. Run the scenarios again to see it here."),
    ),
    html(
      "div",
      {},
      html("h4", {}, "What that changes"),
      steps
        ? waterfall("scenario", ["This forecast", sums[1]], steps, [name, sums[0]])
        : note(`Nothing in ${node.label}, for ${context.outlook}.`),
    ),
  );
}

function assumptionList({ rows, count }) {
  const item = ({ what, where, when, reason }) =>
    html(
      "li",
      {},
      html("strong", {}, what),
      html("span", { class: "aside" }, [where, when, reason].filter(Boolean).join(" — ")),
    );
  return [
    html("ul", { class: "facts assumptions" }, rows.map(item)),
    rows.length < count && note(`The first ${rows.length} of ${exact(count)} in scenario_assumptions.`),
  ];
}
