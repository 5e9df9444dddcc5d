// Start the page, and keep it as its address says.

function followAddress() {
  const unknown = unknownInAddress().map((name) => `“${name.slice(0, 200)}”`);
  byId("unknown").hidden = unknown.length === 0;
  byId("unknown-names").textContent = unknown.join(" or ");
  const hasMoved = placeList(addressed());
  const node = nodesByName.get(addressed().get("combo"));
  if (node) openDetail(node);
  else panel.close();
  if (unknown.length > 0) scrollTo(0, 0);
  else if (hasMoved) byId("combos").scrollIntoView();
}

/** Embedded in a notebook, a plain link would load the notebook's own address in the frame. */
function followLink(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const section = byId(link.hash.slice(1));
  const combo = new URLSearchParams(link.hash.slice(1)).get("combo");
  if (section) showSection(section);
  else if (combo !== null) go({ combo });
  else {
    location.hash = link.hash;
    showSection(byId("combos"));
  }
}

/** With the focus, so that Tab goes on from there and a screen reader follows. */
function showSection(section) {
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

function search(changes) {
  amendAddress(changes);
  placeList(addressed());
}

addEventListener("hashchange", followAddress);
addEventListener("click", followLink);
panel.addEventListener("click", (event) => event.target === panel && panel.close());
panel.addEventListener("close", () => {
  if (!panel.open && nodesByName.has(addressed().get("combo"))) go({ combo: "" });
});
byId("search").addEventListener("input", ({ target }) => search({ q: target.value }));
byId("only-flagged").addEventListener("change", ({ target }) =>
  search({ flagged: target.checked && "yes" }),
);
byId("more").addEventListener("click", () => change({ shown: view.shown + 4 * PAGE }));

for (const place of document.querySelectorAll("[data-view]")) {
  const show = { ...VIEWS, proposals: proposalsView }[place.dataset.view];
  refill(place, show(grandTotal, detailOf(grandTotal) ?? {}));
}
followAddress();
