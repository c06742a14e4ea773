// Paper cannot be scrolled or unfolded, so all of the view is laid out before it is printed.

let isPrinting = false;

function watchPrinting(repaint) {
  let wasOpen = [];
  const folds = () => [...document.querySelectorAll("details")];
  addEventListener("beforeprint", () => {
    isPrinting = true;
    wasOpen = folds().map((fold) => fold.open);
    for (const fold of folds()) fold.open = true;
    repaint();
  });
  addEventListener("afterprint", () => {
    isPrinting = false;
    folds().forEach((fold, i) => fold.toggleAttribute("open", !!wasOpen[i]));
    repaint();
  });
}
