// A chart's values for one period, which a pointer, a finger or the arrow keys choose.

function tooltip(picture, content, frame) {
  const box = html("div", { class: "tooltip", role: "status", hidden: "" });
  const cursor = picture.appendChild(svg("g", { class: "cursor" }));
  let step = Math.min(1, frame.last);
  const show = (wanted) => {
    step = Math.min(Math.max(wanted, frame.first), frame.last);
    box.hidden = false;
    refill(box, html("strong", {}, periodLabel(step)), readings(content, step));
    refill(cursor, markers(content, step, frame));
    const [x, room] = [frame.x(step), frame.width - box.offsetWidth];
    const left = x > frame.width / 2 ? x - box.offsetWidth - 10 : x + 10;
    box.style.left = `${Math.max(Math.min(left, room), 0)}px`;
  };
  const hide = () => {
    box.hidden = true;
    refill(cursor);
  };
  const point = (event) => show(stepUnder(event, picture, frame));
  const press = (event) => {
    const wanted = { ArrowLeft: step - 1, ArrowRight: step + 1, Home: -Infinity, End: Infinity };
    if (!(event.key in wanted) || event.altKey || event.metaKey) return;
    event.preventDefault();
    show(wanted[event.key]);
  };
  picture.addEventListener("pointermove", point);
  picture.addEventListener("pointerdown", point);
  // A finger leaves as soon as it is lifted, which is when the values are read.
  picture.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hide());
  picture.addEventListener("pointercancel", hide);
  picture.addEventListener("keydown", press);
  picture.addEventListener("focus", () => show(step));
  picture.addEventListener("blur", hide);
  return box;
}

function stepUnder(event, picture, { first, last, left, right, width }) {
  const bounds = picture.getBoundingClientRect();
  const x = ((event.clientX - bounds.left) / bounds.width) * width;
  return Math.round(scale(left, right, first, last)(x));
}

function readings({ strokes, bands, stated, decimals }, step) {
  const at = (line) => withDecimals(decimals)(valueAt(line, step));
  const reading = (name, line, text) =>
    valueAt(line, step) !== null && html("p", {}, html("span", {}, name), text);
  const told = ({ kind, what, reason, source }) =>
    html("div", { class: `told ${kind}` }, what, reason && `: ${reason}`, html("span", {}, source));
  const now = stated.filter((one) => one.step <= step && step <= one.last);
  return [
    strokes.map(({ name, line }) => reading(name, line, at(line))),
    bands.map(({ name, low, high }) => reading(name, high, `${at(low)} to ${at(high)}`)),
    now.slice(0, 3).map(told),
    now.length > 3 && html("div", {}, `and ${exact(now.length - 3)} more`),
  ];
}

function markers({ strokes }, step, frame) {
  return [
    svg("path", { class: "zero", d: `M${frame.x(step)},${frame.top}V${frame.bottom}` }),
    strokes.map(({ kind, line }) => dot(`dot ${kind}`, step, valueAt(line, step), frame, 3.5)),
  ];
}
