function showScaling(scaling) {
  show(byId("findings"), scaling.verdict);
}
