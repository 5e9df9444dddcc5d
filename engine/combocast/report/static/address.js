// The address holds the reader's place, so that Back works and a link can be shared:
// #combo=NAME opens a node, and in, by, q and flagged say what the list shows.

const addressed = () => {
  const fragment = location.hash.slice(1);
  return new URLSearchParams(fragment.includes("=") ? fragment : "");
};

/** The present address with `changes`. A part that is empty is left out. */
function addressWith(changes) {
  const parts = Object.entries({ ...Object.fromEntries(addressed()), ...changes });
  // With no parts it names nothing, so that the page stays where it is.
  return `#${new URLSearchParams(parts.filter(([, value]) => value)).toString() || "-"}`;
}

const linkTo = (node) => addressWith({ combo: node.name });
const linkInto = (total) =>
  addressWith({ in: total !== root && total.name, combo: "", by: "", q: "", flagged: "" });

function go(changes) {
  location.hash = addressWith(changes);
}

/** For what is typed, since Back should not undo it letter by letter. */
function amendAddress(changes) {
  history.replaceState(null, "", location.href.split("#")[0] + addressWith(changes));
}

/** What the address names and this page lacks. */
function unknownInAddress() {
  const [parts, fragment] = [addressed(), location.hash.slice(1)];
  const isSection = ["", "-"].includes(fragment) || byId(fragment);
  const isKnown = {
    combo: (name) => nodesByName.has(name),
    in: (name) => nodesByName.get(name)?.isLeaf === false,
    by: levelNamed,
    q: () => true,
    flagged: () => true,
  };
  if (!fragment.includes("=")) return isSection ? [] : [fragment];
  return [...parts]
    .filter(([part, name]) => !(Object.hasOwn(isKnown, part) && isKnown[part](name)))
    .map(([, name]) => name);
}
