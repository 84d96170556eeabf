/* Bands over time, stacked, beside their sizes in the dump under the cursor. */

const CHART = { width: 820, height: 340, left: 70, right: 20, top: 12, bottom: 28, ticks: 5 };

/**
 * 1, 2 or 5 times a power of ten, so that a few steps cover the span.
 * @param {number} span
 */
function tickStep(span) {
  const least = span / CHART.ticks;
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * The unit in which a span of seconds reads best.
 * @param {number} span
 * @returns {[number, string]}
 */
function timeUnit(span) {
  if (span >= 3 * 86400) return [86400, 'd'];
  if (span >= 3 * 3600) return [3600, 'h'];
  return span >= 180 ? [60, 'min'] : [1, 's'];
}

/** @param {Series} series */
function seriesChart({ samples, bands }) {
  const last = samples.length - 1;
  const span = samples[last].seconds - samples[0].seconds;
  const [unit, unitName] = span > 0 ? timeUnit(span) : [1, ''];
  // Dumps that all bear one time are spread evenly.
  const times = samples.map(({ seconds }, i) => (span > 0 ? (seconds - samples[0].seconds) / unit : i));
  const totals = samples.map((_, i) => bands.reduce((sum, band) => sum + band.bytes[i], 0));
  const step = tickStep(Math.max(CHART.ticks, ...totals));
  const ceiling = step * Math.ceil(Math.max(1, ...totals) / step);
  const floor = CHART.height - CHART.bottom;
  /** @param {number} time */
  const x = (time) => CHART.left + (time / times[last]) * (CHART.width - CHART.left - CHART.right);
  /** @param {number} bytes */
  const y = (bytes) => floor - (bytes / ceiling) * (floor - CHART.top);
  /** @param {number} index */
  const colour = (index) => (bands[index].is_rest ? REST_COLOUR : PALETTE[index % PALETTE.length]);

  const svg = shape('svg', {
    viewBox: `0 0 ${CHART.width} ${CHART.height}`,
    tabindex: 0,
    role: 'slider',
    'aria-label': 'Dump shown',
    'aria-valuemin': 1,
    'aria-valuemax': samples.length,
  });
  for (let bytes = 0; bytes <= ceiling; bytes += step) {
    svg.append(
      shape('line', { x1: x(0), x2: x(times[last]), y1: y(bytes), y2: y(bytes) }),
      shape('text', { x: x(0) - 8, y: y(bytes) + 4, 'text-anchor': 'end' }, bytesText(bytes)));
  }
  for (let time = 0; span > 0 && time <= times[last]; time += tickStep(times[last])) {
    svg.append(shape('text', { x: x(time), y: floor + 19, 'text-anchor': 'middle' },
      `${Number(time.toPrecision(6))} ${unitName}`));
  }
  const stacked = samples.map(() => 0);
  const outline = () => stacked.map((bytes, i) => `${x(times[i])},${y(bytes)}`);
  bands.forEach((band, index) => {
    const below = outline().reverse();
    band.bytes.forEach((bytes, i) => (stacked[i] += bytes));
    svg.append(shape('polygon', { points: [...outline(), ...below].join(' '), fill: colour(index) },
      shape('title', {}, band.name)));
  });

  const cursor = shape('line', { class: 'cursor', y1: CHART.top, y2: floor });
  const legend = element('tbody');
  const readout = element('p', { class: 'readout' });
  let shown = last;

  /** @param {number} index */
  function show(index) {
    shown = Math.max(0, Math.min(last, index));
    fill(cursor, { x1: x(times[shown]), x2: x(times[shown]) }, []);
    fill(svg, { 'aria-valuenow': shown + 1 }, []);
    legend.replaceChildren(...bands.map((band, i) => element('tr', {},
      element('td', { title: band.name }, swatch(colour(i)), nameOf(shortName(band.name))),
      element('td', { class: 'number' }, bytesText(band.bytes[shown])))).reverse());
    readout.replaceChildren(nameOf(samples[shown].name), quiet(` holds ${bytesText(totals[shown])}`));
  }

  svg.append(cursor);
  svg.addEventListener('pointermove', (event) => {
    const box = svg.getBoundingClientRect();
    const at = ((event.clientX - box.left) / box.width) * CHART.width;
    const distances = times.map((time) => Math.abs(x(time) - at));
    show(distances.indexOf(Math.min(...distances)));
  });
  svg.addEventListener('keydown', (event) => {
    const next = { ArrowLeft: shown - 1, ArrowRight: shown + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    show(next);
  });
  show(last);
  return element('div', { class: 'chart' },
    element('div', {}, svg, readout), element('table', {}, legend));
}
