const hasTimeline = false;

function showTimeline(selection) {
  show(byId("timeline"), selection.from);
}

function stepPicture(index) {
  return index < 0;
}
