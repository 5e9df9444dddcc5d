// A node by fiscal quarter and year, against what the reader chooses.

/** Each has a name, and gives a period's two sums: ours, and theirs. */
function yardsticks(periods) {
  const beside = (theirs) => (one) =>
    one.total == null || theirs(one) == null ? null : [one.total, theirs(one)];
  return [
    { name: "Budget", sums: beside((one) => one.budget) },
    { name: "Last year", sums: beside((one) => one.lastYear) },
    ...context.labelled.map((name, at) => ({
      name,
      sums: beside((one) => one.labelled?.[at]),
      note: "A labelled version’s total is its actuals plus its forecast, where it reached as far.",
    })),
  ].filter(({ sums }) => periods.some(sums));
}

function fiscalView(node, { fiscal = [] }) {
  const periods = fiscal
    .map((one, at) => ({ ...one, ...context.spans[at] }))
    .filter((one) => (one.total ?? one.actual) != null);
  if (periods.length === 0) return null;
  const kind = `${context.isFiscal ? "fiscal " : ""}${context.unit === "year" ? "" : "quarter and "}`;
  return titled(
    `By ${kind}year`,
    choice("Against", yardsticks(periods), (against) => fiscalTable(node, periods, against)),
  );
}

function fiscalTable(node, periods, against) {
  const has = (name) => periods.some((one) => one[name] != null);
  const compared = (write) => (one) => (against.sums(one) ? write(...against.sums(one)) : NOTHING);
  const range = ({ low, high }) => (high == null ? NOTHING : `${amount(low)} to ${amount(high)}`);
  const columns = [
    ["Period", (one) => one.label + (one.isCut ? "*" : "")],
    has("actual") && ["Actual", (one) => amount(one.actual), "number minor"],
    has("actual") && ["Forecast", (one) => amount(one.forecast), "number minor"],
    [has("actual") ? "Total" : "Forecast", (one) => amount(one.total), "number"],
    has("high") && ["80% interval", range, "number minor"],
    against && [against.name, compared((_, theirs) => amount(theirs)), "number"],
    against && ["Difference", compared((ours, theirs) => signedAmount(ours - theirs)), "number"],
    against && ["%", compared((ours, theirs) => signedPercent(changeOf(ours, theirs))), "number"],
  ];
  const isSum = (one) => one.isYear && context.unit !== "year" && "sum";
  return [
    table("fiscal", columns, periods, isSum),
    note(
      periods.at(-1).isCut && `* To ${context.labels.at(-1)}, where the forecast ends. `,
      against?.note,
      node.leftOut && has("actual") && " Actuals and last year include the combos with no forecast.",
    ),
  ];
}
