// The address's fragment names the view in sight and what is selected in it: #explore?metric=time&cnode=3.

function addressOf(view, selection = {}) {
  const query = new URLSearchParams(Object.entries(selection).filter(([, value]) => value !== undefined)).toString();
  return `#${view}${query && `?${query}`}`;
}

// The selection's values are text, and may be anything that a user has typed.
function readAddress() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return {view, selection: Object.fromEntries(new URLSearchParams(query.join("?")))};
}

// Writes down a selection that is already in sight. Back returns to the one before, unless this one only refines it.
function remember(view, selection, {refines = false} = {}) {
  const address = addressOf(view, selection);
  if (address !== location.hash) history[refines ? "replaceState" : "pushState"](null, "", address);
  pointTabHere();
}

// A view's tab leads back to what was last selected in it.
function pointTabHere() {
  const tab = byId(`${readAddress().view}-tab`);
  if (tab) tab.href = location.hash;
}
