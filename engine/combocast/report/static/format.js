// Numbers as wording.py writes them.

const NOTHING = "–";

const numbers = (options) => {
  const format = new Intl.NumberFormat("en-US", { roundingMode: "halfEven", ...options });
  return (value) => (value == null ? NOTHING : format.format(value).replace("-", "−"));
};

const amount = (value) => (value === 0 ? "0" : threeDigits(value));
const signedAmount = (value) => (value > 0 ? "+" : "") + amount(value);
const threeDigits = numbers({
  notation: "compact",
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});
const tickAmount = numbers({ notation: "compact", maximumSignificantDigits: 6 });
const exact = numbers({ maximumSignificantDigits: 15, signDisplay: "negative" });

const percents = (signDisplay) => {
  const [whole, fine] = [0, 1].map((digits) =>
    numbers({
      style: "percent",
      signDisplay,
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
    }),
  );
  return (fraction) => (Math.abs(fraction) >= 0.9995 ? whole : fine)(fraction);
};
const percent = percents("auto");
const signedPercent = percents("exceptZero");

const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

const changeOf = (now, before) => (before ? (now - before) / Math.abs(before) : null);

/** A node's values have the decimals that lines.py rounded them to, wherever they stand. */
const withDecimals = (digits = 0) =>
  numbers({
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    signDisplay: "negative",
  });
