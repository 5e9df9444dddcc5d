// Start the page. An address that ends in #combo=NAME opens that combo, so it can be shared.

function followAddress() {
  const name = new URLSearchParams(location.hash.slice(1)).get("combo");
  const node = nodes.find((one) => one.name === name);
  if (node) openDetail(node);
  else panel.close();
}

/** Embedded in a notebook, a plain link would load the notebook's own address in the frame. */
function followLink(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  location.hash = link.hash;
  byId(link.hash.slice(1))?.scrollIntoView();
}

addEventListener("hashchange", followAddress);
addEventListener("click", followLink);
panel.addEventListener("click", (event) => event.target === panel && panel.close());
panel.addEventListener("close", () => {
  // A fragment that names nothing, so that the page stays where it is.
  if (!panel.open && location.hash.startsWith("#combo=")) location.hash = "#-";
});
byId("search").addEventListener("input", () => change({}));
byId("only-flagged").addEventListener("change", () => change({}));
byId("more").addEventListener("click", () => change({ shown: view.shown + 4 * PAGE }));

showChart(byId("total-chart"), detailOf(grandTotal), "History and forecast of the total");
showList();
followAddress();
