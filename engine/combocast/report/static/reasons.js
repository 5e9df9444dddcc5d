// A node's models, why they were chosen, and what its history shows.

function reasonsView(node, detail) {
  const { blend, drivers, sharedDrivers, pattern, rationale, planner, review } = detail;
  const why = planner === "llm" ? "Why, in the LLM’s words" : "Why the rules chose this";
  const facts = pattern?.map((fact) => html("li", {}, fact));
  return [
    review && titled("Why the LLM revised it", html("blockquote", {}, review)),
    rationale && titled(why, html("blockquote", {}, rationale)),
    html(
      "div",
      { class: "columns" },
      blend &&
        titled(node.isLeaf ? "The blend" : "Its own blend, before reconciling", shares(blend)),
      facts && titled("Its history", html("ul", { class: "facts" }, facts)),
      drivers && titled("What its own models rely on", shares(drivers)),
      sharedDrivers &&
        titled(
          "What the shared model relies on",
          shares(sharedDrivers),
          note("One model learns from many series. These shares are for all of them together."),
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
