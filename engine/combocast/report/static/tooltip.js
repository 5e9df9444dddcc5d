// A chart's values for the period under the pointer.

function tooltip(picture, lines, frame) {
  const box = html("div", { class: "tooltip", hidden: "" });
  const cursor = picture.appendChild(svg("g", {}));
  const show = (event) => {
    const step = stepUnder(event, picture, frame);
    refill(box, html("strong", {}, periodLabel(step)), readings(lines, step));
    refill(cursor, markers(lines, step, frame));
    const share = frame.x(step) / frame.width;
    box.style.left = `${100 * share}%`;
    box.classList.toggle("flipped", share > 0.5);
    box.hidden = false;
  };
  picture.addEventListener("pointermove", show);
  picture.addEventListener("pointerdown", show);
  picture.addEventListener("pointerleave", () => {
    box.hidden = true;
    refill(cursor);
  });
  return box;
}

function stepUnder(event, picture, { first, last, left, right, width }) {
  const bounds = picture.getBoundingClientRect();
  const x = ((event.clientX - bounds.left) / bounds.width) * width;
  return Math.min(Math.max(Math.round(scale(left, right, first, last)(x)), first), last);
}

function readings(lines, step) {
  const at = (kind) => valueAt(lines[kind], step);
  const reading = (name, text) => html("p", {}, html("span", {}, name), text);
  const range = (level) => `${amount(at(`lo_${level}`))} to ${amount(at(`hi_${level}`))}`;
  return [
    Object.entries(LINE_NAMES).map(
      ([kind, name]) => at(kind) !== null && reading(name, exact(at(kind))),
    ),
    at("hi_80") !== null && [80, 95].map((level) => reading(`${level}%`, range(level))),
  ];
}

function markers(lines, step, frame) {
  return [
    svg("path", { class: "zero", d: `M${frame.x(step)},${frame.top}V${frame.bottom}` }),
    Object.keys(LINE_NAMES).map((kind) =>
      dot(`dot ${kind}`, step, valueAt(lines[kind], step), frame, 3.5),
    ),
  ];
}
