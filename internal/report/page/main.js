/* Makes every part of the page follow the URL. */

const hasTimeline = allSpans.length > 0;
byId("incidents").hidden = data.incidents.length === 0;
byId("explorer").hidden = !hasTimeline;

const showTables = addTables();
const requestList = new RequestList();
const timeline = new Timeline(viewOf({}));
/** The facets that are shown. While they stay the same, only the open request changes. */
let shownFacets = "";

function show() {
  const selection = readSelection();
  const facets = JSON.stringify({ ...selection, request: "" });
  keepingFocus(() => {
    const isNewView = facets !== shownFacets;
    if (isNewView) showView(viewOf(selection));
    shownFacets = facets;
    const open = openRowOf(timeline.view, selection);
    showRequest(open, selection);
    timeline.point(open);
    // Scrolling makes the browser lay the page out, so it comes after all changes.
    byId("request").scrollTop = 0;
    if (isNewView) {
      byId("requests").scrollTop = 0;
      scrollToToldIncident();
    }
    requestList.point(open);
  });
}

/** @param {View} view */
function showView(view) {
  timeline.show(view);
  showIncidents(view);
  showOverview(view);
  showBar(view);
  requestList.show(view.rows);
  showTables(view);
}

listenToBar();
addEventListener("popstate", show);
show();
if (hasTimeline && keyAskedFor(readSelection())) {
  history.scrollRestoration = "manual";
  requestAnimationFrame(() => {
    byId("request").scrollIntoView({ block: "start" });
    revealRequest();
  });
}

// Following this link would replace the selection, which is the URL's fragment too.
byId("to-contents").onclick = (event) => {
  event.preventDefault();
  byId("contents").focus();
};
