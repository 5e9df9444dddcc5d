// The page's data, as payload.py wrote it. A node is a combo or a total.

const context = JSON.parse(byId("context").textContent);
const detailLines = byId("details").textContent.split("\n");

const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const nodes = byId("listing")
  .textContent.split("\n")
  .map((line, index) => {
    const node = JSON.parse(line);
    const level = node.keys.flatMap((key, position) => (key === null ? [] : [position]));
    const isLeaf = level.length === node.keys.length;
    return { concerns: [], ...node, index, level, isLeaf, label: labelOf(node, level) };
  });
const grandTotal = nodes[0];

function labelOf(node, level) {
  return level.map((position) => node.keys[position] || "(blank)").join(" · ") || "Total";
}

/** Parsed on demand, so that a large page opens quickly. Null where the page had no room. */
const detailOf = (node) => JSON.parse(detailLines[node.index] || "null");

const linkTo = (node) => `#combo=${encodeURIComponent(node.name)}`;
const periodLabel = (step) => context.labels[step - context.firstStep];
const levelName = (level) => level.map((position) => context.keys[position]).join(" / ");

const isWithin = (node, total) => total.level.every((at) => node.keys[at] === total.keys[at]);

/** The levels that split a total further. The last is always that of the combos. */
const levelsBelow = (total) =>
  context.levels.filter(
    (level) => level.length > total.level.length && total.level.every((at) => level.includes(at)),
  );

/** A line is its first step and its values. */
const valueAt = (line, step) => line?.[1][step - line[0]] ?? null;
const stepsOf = (line) => line?.[1].map((_, offset) => line[0] + offset) ?? [];
