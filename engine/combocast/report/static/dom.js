// The only ways in which this page makes elements. Strings always become text, never markup.

const byId = (id) => document.getElementById(id);

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  return refill(element, children);
}

/** Children may be nested in arrays. Absent ones, as from `condition && child`, are skipped. */
function refill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const button = (attributes, ...children) =>
  html("button", { type: "button", ...attributes }, children);
