// Explore's percentages, and what they are percentages of.

// A rank among thousands has a share that percent() would round away.
function finePercent(fraction) {
  const size = Math.abs(100 * fraction);
  if (!size || size >= 0.9995) return percent(fraction);
  return `${size < 0.001 ? (100 * fraction).toExponential(1) : (100 * fraction).toFixed(size < 0.1 ? 4 : 3)} %`;
}

// {value, name}; the value is 0 if there is none. A share of a difference would say nothing, so that is set against A.
function wholeFor(metric, value, name) {
  if (!data.is_difference) return {value, name};
  const root = data.metrics[rootOfMetric(metric)];
  return {value: (isComparison && data.digest.before.totals[root.name]) || 0, name: `A's ${root.title}`};
}

function shareText(value, whole, unit) {
  return byId("percent").checked && whole.value ? finePercent(value / Math.abs(whole.value)) : amount(value, unit);
}

function shareCaption(whole, unit) {
  if (!byId("percent").checked) return isComparison ? "B less A" : "";
  return whole.value ? `% of ${amount(whole.value, unit)}: ${whole.name}` : "no total to take a percentage of";
}
