// From one total to another, a row for each step, so that it reads on a phone and on paper.

/** `first`, `last` and each of `steps` is a name and an amount. */
function waterfall(kind, first, steps, last) {
  let level = first[1];
  const moves = steps.map(([name, size]) => ({ name, size, from: level, to: (level += size) }));
  const levels = [first[1], last[1], ...moves.map((move) => move.to)];
  const [least, most] = [Math.min(...levels), Math.max(...levels)];
  // Totals dwarf their changes, so their bars fade in from wherever leaves the changes room.
  const room = (most - least) / 2 || Math.abs(most) || 1;
  const [low, high] = [least > 0 ? Math.max(least - room, 0) : least, Math.max(most, 0)];
  const place = scale(low, high, 0, 100);
  const bar = (kind, from, to) => {
    const [start, end] = [from, to].map(place).sort((a, b) => a - b);
    return html("span", { class: kind, style: `margin-left: ${start}%; width: ${end - start}%` });
  };
  const whole = ([name, size]) => ({
    name,
    text: amount(size),
    bar: bar(low > 0 ? "whole cut" : "whole", Math.max(low, 0), size),
    isSum: true,
  });
  const step = ({ name, size, from, to }) => ({
    name,
    text: signedAmount(size),
    bar: bar(size > 0 ? "up" : "down", from, to),
  });
  const columns = [
    ["", (row) => row.name],
    ["", (row) => row.bar, "swing"],
    ["", (row) => row.text, "number"],
  ];
  const rows = [whole(first), ...moves.map(step), whole(last)];
  return table(`waterfall ${kind}`, columns, rows, (row) => row.isSum && "sum");
}
