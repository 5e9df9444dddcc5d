// The page's data, as payload.py wrote it. A node is a combo or a total.

const context = JSON.parse(byId("context").textContent);
const detailLines = byId("details").textContent.split("\n");

const collator = new Intl.Collator("en", { numeric: true });
const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const levelOf = (keys) => keys.flatMap((key, position) => (key === null ? [] : [position]));
/** Without the attributes that follow from its keys, which are no part of a name. */
const naming = (level) =>
  level.filter((at) => !context.givenBy[at]?.every((key) => level.includes(key)));

const nodes = byId("listing")
  .textContent.split("\n")
  .map((line, index) => {
    const node = JSON.parse(line);
    const level = levelOf(node.keys);
    const isLeaf = level.length === node.keys.length;
    return { concerns: [], ...node, index, level, isLeaf, label: labelOf(node, level) };
  });
const grandTotal = nodes[0];
const nodesByName = new Map(nodes.map((node) => [node.name, node]));
const nodesByKeys = new Map(nodes.map((node) => [JSON.stringify(node.keys), node]));
const nodeWithKeys = (keys) => nodesByKeys.get(JSON.stringify(keys));
const statements = context.statements.map((one) => ({ ...one, level: levelOf(one.keys) }));
const lastStep = context.firstStep + context.labels.length - 1;
/** Where the list starts. Several measures have no total in common. */
const root = grandTotal.level.length ? { keys: [], level: [], label: "All measures" } : grandTotal;

function labelOf(node, level) {
  const named = naming(levelOf(node.keys)).filter((at) => level.includes(at));
  return named.map((at) => node.keys[at] || "(blank)").join(" · ") || "Total";
}

/** Parsed on demand, so that a large page opens quickly. Null where the page had no room. */
const detailOf = (node) => JSON.parse(detailLines[node.index] || "null");

const periodLabel = (step) => context.labels[step - context.firstStep];
const levelName = (level) => naming(level).map((at) => context.keys[at]).join(" / ");
const levelNamed = (name) => context.levels.find((level) => levelName(level) === name);

/** What a node's headline figure covers. */
const outlookOf = (node) => (node.measure === "balance" ? "At the end of " : "") + context.outlook;

const isWithin = (node, total) => total.level.every((at) => node.keys[at] === total.keys[at]);

/** The levels that split a total further. The last is always that of the combos. */
const levelsBelow = (total) =>
  context.levels.filter(
    (level) => level.length > total.level.length && total.level.every((at) => level.includes(at)),
  );

/** The totals just above a node. There are several where keys cross. */
function parentsOf(node) {
  const above = [[], ...context.levels]
    .filter((level) => level.length < node.level.length)
    .filter((level) => level.every((at) => node.level.includes(at)))
    .map((level) => nodeWithKeys(node.keys.map((key, at) => (level.includes(at) ? key : null))))
    .filter(Boolean);
  return above.filter((one) => !above.some((other) => other !== one && isWithin(other, one)));
}

/** From the grand total down to the node, in the order of the keys as far as the levels allow. */
function trailOf(node) {
  const [parent] = parentsOf(node).sort((a, b) => collator.compare(`${a.level}`, `${b.level}`));
  return parent ? [...trailOf(parent), node] : [node];
}

/** A line is its first step and its values. */
const valueAt = (line, step) => line?.[1][step - line[0]] ?? null;
const stepsOf = (line) => line?.[1].map((_, offset) => line[0] + offset) ?? [];
