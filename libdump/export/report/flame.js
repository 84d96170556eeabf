/* The dominator tree as a flame graph, root at the top. Only frames wide enough to see are drawn,
 * so a zoom costs the same in any tree. */

const FRAME_HEIGHT = 24;
const NARROWEST_FRAME = 0.002;
const NARROWEST_LABEL = 0.025;
const DEEPEST_ROW = 24;

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} own Bytes, without the frames below.
 * @property {number} total
 * @property {number} objects With the frames below.
 * @property {Frame | null} parent
 * @property {Frame[]} children The largest first.
 */

/**
 * @param {Flame} flame
 * @returns {Frame}
 */
function frameTree({ names, nodes }) {
  /** @type {Frame[]} */
  const frames = [{ name: 'live heap', own: 0, total: 0, objects: 0, parent: null, children: [] }];
  for (const [above, name, own, objects] of nodes) {
    const parent = frames[above];
    const frame = { name: names[name], own, total: own, objects, parent, children: [] };
    parent.children.push(frame);
    frames.push(frame);
  }
  for (const frame of [...frames].reverse()) {
    frame.children.sort((a, b) => b.total - a.total);
    if (!frame.parent) continue;
    frame.parent.total += frame.total;
    frame.parent.objects += frame.objects;
  }
  return frames[0];
}

/** @param {string} name */
function hueOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 9973;
  return (hash * 47) % 360;
}

/**
 * The bytes under frames whose name holds the text, each counted once.
 * @param {Frame} root
 * @param {string} wanted
 */
function bytesUnder(root, wanted) {
  let bytes = 0;
  const pending = [...root.children];
  for (let frame; (frame = pending.pop());) {
    if (frame.name.toLowerCase().includes(wanted)) bytes += frame.total;
    else pending.push(...frame.children);
  }
  return bytes;
}

/** @param {Flame} flame */
function flameGraph(flame) {
  const root = frameTree(flame);
  const graph = element('div', { class: 'flame', role: 'group', 'aria-label': 'Flame graph' });
  const search = searchBox('Search frames');
  const reset = element('button', { type: 'button' }, 'Reset zoom');
  const tally = element('output');
  const readout = element('p', { class: 'readout one-line' });
  /** @type {Map<Frame, HTMLButtonElement>} */
  const drawn = new Map();
  let zoomed = root;

  /** @param {Frame} frame */
  function describe(frame) {
    readout.replaceChildren(nameOf(frame.name), quiet(
      ` retains ${bytesText(frame.total)} (${percentText(frame.total, root.total)})` +
      ` in ${counted(frame.objects, 'object')}; ${bytesText(frame.own)} is its own`));
  }

  /**
   * Where a key leads from a frame.
   * @param {Frame} frame
   * @param {string} key
   */
  function neighbour(frame, key) {
    const siblings = frame.parent?.children ?? [];
    if (key === 'ArrowUp') return frame.parent;
    if (key === 'ArrowDown') return frame.children.find((child) => drawn.has(child));
    return siblings[siblings.indexOf(frame) + (key === 'ArrowLeft' ? -1 : 1)];
  }

  /**
   * @param {Frame} frame
   * @param {number} row
   * @param {number} left
   * @param {number} width
   */
  function place(frame, row, left, width) {
    const size = bytesText(frame.total);
    const button = element('button', {
      type: 'button',
      tabindex: frame === zoomed ? 0 : -1,
      title: `${frame.name}\n${size}`,
      style: `top:${row * FRAME_HEIGHT}px;left:${left * 100}%;width:${width * 100}%;` +
        `--hue:${hueOf(frame.name)}`,
    }, width >= NARROWEST_LABEL && `${shortName(frame.name)} \u00b7 ${size}`);
    button.addEventListener('click', () => zoom(frame));
    button.addEventListener('mouseenter', () => describe(frame));
    button.addEventListener('focus', () => describe(frame));
    button.addEventListener('keydown', (event) => {
      if (event.key === 'Escape') zoom(zoomed.parent ?? root);
      if (!event.key.startsWith('Arrow')) return;
      event.preventDefault();
      const next = neighbour(frame, event.key);
      if (next) drawn.get(next)?.focus();
    });
    drawn.set(frame, button);
    return button;
  }

  /**
   * Returns the number of rows down to the lowest frame.
   * @param {Frame} frame
   * @param {number} row
   * @param {number} left
   * @param {number} rowsLeft
   * @returns {number}
   */
  function placeBelow(frame, row, left, rowsLeft) {
    let rows = row;
    for (const child of rowsLeft ? frame.children : []) {
      const width = child.total / zoomed.total;
      if (!(width >= NARROWEST_FRAME)) break;
      place(child, row, left, width);
      rows = Math.max(rows, placeBelow(child, row + 1, left, rowsLeft - 1));
      left += width;
    }
    return rows;
  }

  function highlight() {
    const wanted = search.value.toLowerCase();
    const bytes = wanted ? bytesUnder(root, wanted) : 0;
    graph.classList.toggle('searching', wanted !== '');
    for (const [frame, button] of drawn)
      button.classList.toggle('found', wanted !== '' && frame.name.toLowerCase().includes(wanted));
    tally.value = wanted && `matches retain ${bytesText(bytes)} (${percentText(bytes, root.total)})`;
  }

  function draw() {
    const line = [zoomed];
    while (line[0].parent) line.unshift(line[0].parent);
    drawn.clear();
    line.forEach((frame, row) =>
      place(frame, row, 0, 1).classList.toggle('above', frame !== zoomed || frame === root));
    graph.style.height = `${placeBelow(zoomed, line.length, 0, DEEPEST_ROW) * FRAME_HEIGHT}px`;
    graph.replaceChildren(...drawn.values());
    reset.disabled = zoomed === root;
    describe(zoomed);
    highlight();
  }

  /** @param {Frame} frame */
  function zoom(frame) {
    zoomed = frame;
    draw();
    drawn.get(frame)?.focus();
  }

  search.addEventListener('input', highlight);
  reset.addEventListener('click', () => zoom(root));
  draw();
  return element('div', {},
    element('div', { class: 'controls' }, search, reset, tally), readout, graph);
}
