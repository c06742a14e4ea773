const hasSource = false;

function showSource(selection) {
  show(byId("source"), selection.file);
}

function placeLink(file, line) {
  return place(file, line);
}
