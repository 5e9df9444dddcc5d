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

const note = (...children) => children.some(Boolean) && html("p", { class: "note" }, children);
const flag = (text, title) => html("span", { class: "flag", title }, text);
const titled = (title, ...content) =>
  html("div", { class: "view" }, html("h3", {}, title), content);
const scrolling = (content) => html("div", { class: "scrolling", tabindex: 0 }, content);

function headings(titles, kinds = []) {
  const cells = titles.map((title, at) => html("th", { class: kinds[at] }, title));
  return titles.some(Boolean) && html("thead", {}, html("tr", {}, cells));
}

/** A column is its title, the content that it gives a row, and its class. It may be absent. */
function table(kind, optionalColumns, rows, classOf = () => null) {
  const columns = optionalColumns.filter(Boolean);
  const cells = (row) =>
    columns.map(([title, content, kind], at) =>
      html(at ? "td" : "th", { class: kind, "data-title": title || null }, content(row)),
    );
  return html(
    "table",
    { class: kind },
    headings(...[0, 2].map((part) => columns.map((column) => column[part]))),
    html(
      "tbody",
      {},
      rows.map((row) => html("tr", { class: classOf(row) || null }, cells(row))),
    ),
  );
}

/** Shows `render` of one of the named `options`, with buttons to choose another. */
function choice(label, options, render) {
  const content = html("div", {}, render(options[0]));
  const choose = (chosen) => {
    buttons.forEach((one, at) => one.setAttribute("aria-pressed", at === chosen));
    refill(content, render(options[chosen]));
  };
  const buttons = options.map(({ name }, at) =>
    button({ "aria-pressed": at === 0, click: () => choose(at) }, name),
  );
  const group = html(
    "div",
    { class: "choices", role: "group", "aria-label": label },
    label,
    buttons,
  );
  return [options.length > 1 && group, content];
}
