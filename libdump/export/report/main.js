/* The sections of the report, from the data that report.c writes into the page. */

/**
 * @typedef {{names: string[], count: number}} Step A run of objects; no names if it is too varied.
 * @typedef {{root: string, objects: number, bytes: number, is_mixed: boolean, is_held: boolean,
 *   address: string, value: string | null, steps: Step[]}} Path
 * @typedef {{name: string, location: string, count: number}} FrameRun
 * @typedef {{name: string, detail: string, bytes: number, objects: number}} Band
 * @typedef {{key: string, total_bytes: number, band_count: number, bands: Band[]}} Census
 * @typedef {{kind: string, retained_bytes: number, summary: string, remedy: string,
 *   location: string, root: string, holders: string[], address: string}} Suspect
 * @typedef {{name: string, bytes: number, remedy: string}} Part
 * @typedef {{knows_residency: boolean, total_bytes: number, parts: Part[]}} Memory
 * @typedef {{names: string[], nodes: [number, number, number, number][]}} Flame
 *   A node is its parent (0 for the top, else 1 + its index), its name, own bytes and objects.
 * @typedef {{name: string, bytes: number, path_count: number, paths: Path[]}} Held
 * @typedef {{id: number, count: number, labels: string[], state: string, stack_bytes: number,
 *   retained_bytes: number | null, frames: FrameRun[], has_older_frames: boolean}} ThreadGroup
 * @typedef {{count: number, listed: number, groups: ThreadGroup[]}} Threads
 * @typedef {{name: string, old_bytes: number, new_bytes: number, old_objects: number,
 *   new_objects: number}} Change
 * @typedef {{old_name: string, old_bytes: number, new_bytes: number, band_count: number,
 *   bands: Change[]}} Diff
 * @typedef {{key: string, samples: {name: string, seconds: number}[],
 *   bands: {name: string, is_rest: boolean, bytes: number[]}[]}} Series
 * @typedef {{name: string, program: string, taken: string, ghc_version: string | null,
 *   way: string | null, command: string | null, resident_bytes: number | null,
 *   live_bytes: number, live_objects: number}} Dump
 * @typedef {{dump: Dump, warnings: string[], censuses: Census[], suspects?: Suspect[],
 *   memory?: Memory, flame?: Flame, retainers?: Held[], threads?: Threads, diff?: Diff,
 *   series?: Series}} Findings
 */

/** @param {{count: number}} run */
const repeats = ({ count }) => (count > 1 ? ` \u00d7${countText(count)}` : '');

/**
 * @param {string} root
 * @param {Step[]} steps
 * @param {string} note Follows the last step.
 */
function stepList(root, steps, note) {
  const items = steps.map((step) => element('li', { title: step.names.join('\n') },
    nameOf((step.names.map(shortName).join(' | ') || '\u2026') + repeats(step))));
  items.at(-1)?.append(quiet(` ${note}`));
  return element('ol', { class: 'path' }, element('li', {}, nameOf(root)), ...items);
}

/** @param {Path} path */
function pathRow(path) {
  const notes = [path.address, path.is_mixed && 'one of many paths that begin alike',
    !path.is_held && 'awaiting collection'];
  return sized(path.bytes, counted(path.objects, 'object'),
    stepList(path.root, path.steps, notes.filter(Boolean).join(', ')),
    path.value && element('p', {}, nameOf(path.value)));
}

/**
 * A row with a size in its margin.
 * @param {number} bytes
 * @param {string} note
 * @param {Child[]} children
 */
const sized = (bytes, note, ...children) => element('div', { class: 'sized' },
  element('div', { class: 'number' }, element('strong', {}, bytesText(bytes)), quiet(note)),
  element('div', {}, ...children));

/**
 * @param {number} listed
 * @param {number} all
 * @param {string} command
 */
const leftOut = (listed, all, command) => listed < all && element('p', { class: 'quiet' },
  `This page holds the first ${countText(listed)} of ${countText(all)}; `, nameOf(command),
  ' has the rest.');

/** @param {Findings} report */
function heading({ dump, threads }) {
  const about = [dump.name, dump.taken, dump.ghc_version && `GHC ${dump.ghc_version}`, dump.way];
  const figures = [
    ['Resident', dump.resident_bytes && bytesText(dump.resident_bytes)],
    ['Live heap', bytesText(dump.live_bytes)],
    ['Objects', countText(dump.live_objects)],
    ['Threads', threads && countText(threads.count)],
  ];
  return element('header', {},
    element('div', {},
      element('h1', {}, dump.program),
      element('p', { class: 'quiet' }, about.filter(Boolean).join(' \u00b7 ')),
      dump.command && element('p', {}, nameOf(dump.command))),
    element('dl', { class: 'figures' }, ...figures.map(([title, value]) => value
      ? element('div', {}, element('dt', {}, title || ''), element('dd', {}, value)) : null)));
}

/**
 * @param {Suspect[]} suspects
 * @param {number} liveBytes
 */
function suspectsSection(suspects, liveBytes) {
  const explanation = suspects.length
    ? 'What holds a large share of the heap in a way that leaks often do.'
    : 'None: nothing holds a large share of the heap in a way that leaks often do.';
  return section('suspects', 'Leak suspects', explanation, ...suspects.map((suspect) =>
    sized(suspect.retained_bytes, percentText(suspect.retained_bytes, liveBytes),
      element('p', {}, element('span', { class: 'kind' }, suspect.kind),
        suspect.summary.replace(/(?<=\d) (?=[kMGT]?B\b)/g, '\u00a0')),
      suspect.location && element('p', {}, nameOf(suspect.location)),
      suspect.root && stepList(suspect.root,
        suspect.holders.map((name) => ({ names: [name], count: 1 })), suspect.address),
      element('p', { class: 'quiet' }, ...prose(suspect.remedy)))));
}

/** @param {Memory} memory */
function memorySection(memory) {
  const total = memory.total_bytes;
  const parts = memory.parts.filter((part) => part.bytes > 0).sort((a, b) => b.bytes - a.bytes);
  /** @param {number} index */
  const colour = (index) => PALETTE[index % PALETTE.length];
  const explanation = memory.knows_residency
    ? `Where the process's ${bytesText(total)} go.`
    : 'This dump does not know which pages were resident, so all of the heap is counted.';
  return section('memory', 'Resident memory', explanation,
    element('div', { class: 'split', 'aria-hidden': 'true' }, ...parts.map((part, i) =>
      element('span', { title: part.name, style: `flex:${part.bytes};background:${colour(i)}` }))),
    element('table', {}, element('tbody', {}, ...parts.map((part, i) =>
      element('tr', { title: part.remedy },
        element('td', {}, swatch(colour(i)), part.name),
        element('td', { class: 'number' }, bytesText(part.bytes)),
        element('td', { class: 'number quiet' }, percentText(part.bytes, total)))))),
    element('p', { class: 'readout quiet' },
      ...prose(parts[0]?.remedy ? `The largest part is ${parts[0].name}. ${parts[0].remedy}` : '')));
}

/** @param {Diff} diff */
function diffSection(diff) {
  /** @type {Column<Change>[]} */
  const columns = [
    nameColumn('Band', (band) => band.name),
    numberColumn('Before', (band) => band.old_bytes, bytesText),
    numberColumn('After', (band) => band.new_bytes, bytesText),
    numberColumn('Change', (band) => band.new_bytes - band.old_bytes, (n) => change(n, bytesText)),
    numberColumn('Objects', (band) => band.new_objects - band.old_objects, (n) => change(n, countText)),
  ];
  const rows = [...diff.bands].sort((a, b) => b.new_bytes - b.old_bytes - a.new_bytes + a.old_bytes);
  return section('diff', 'What grew',
    `Since ${diff.old_name} the census went from ${bytesText(diff.old_bytes)}` +
    ` to ${bytesText(diff.new_bytes)}.`,
    dataTable({ noun: 'changed band', rows, columns, sortedBy: 3 }),
    leftOut(rows.length, diff.band_count, 'hsdump diff --top 0'));
}

/** @param {Census[]} censuses */
function censusSection(censuses) {
  const holder = element('div');
  const chooser = element('select', { 'aria-label': 'Census key' },
    ...censuses.map(({ key }) => element('option', { value: key }, `by ${key}`)));

  function show() {
    const { key, bands, band_count: all, total_bytes: total } = censuses[chooser.selectedIndex];
    /** @type {Column<Band>[]} */
    const columns = [
      nameColumn('Band', (band) => (band.detail ? `${band.detail} (${band.name})` : band.name)),
      numberColumn('Objects', (band) => band.objects, countText),
      numberColumn('Bytes', (band) => band.bytes, bytesText),
      numberColumn('Share', (band) => band.bytes, (bytes) => meter(bytes, total)),
    ];
    holder.replaceChildren(
      dataTable({ noun: 'band', rows: bands, columns, sortedBy: 2, control: chooser }),
      leftOut(bands.length, all, `hsdump census --by ${key} --top 0`) || '');
  }

  chooser.addEventListener('change', () => {
    show();
    chooser.focus();
  });
  show();
  return section('census', 'Census', 'Live objects, each at its own size.', holder);
}

/** @param {Held[]} retainers */
function retainersSection(retainers) {
  return section('retainers', 'Retainers',
    'Why the largest bands are alive: shortest paths from the roots.',
    ...retainers.map((band, i) => element('details', { class: 'band', ...(i < 3 && { open: '' }) },
      element('summary', {}, element('span', { class: 'number' }, bytesText(band.bytes)), nameOf(band.name)),
      ...band.paths.map(pathRow),
      leftOut(band.paths.length, band.path_count, 'hsdump retainers'))));
}

/** @param {Threads} threads */
function threadsSection({ count, listed, groups }) {
  /** @param {ThreadGroup} group */
  const title = ({ id, count: alike, labels }) => `thread ${id}` +
    (alike > 1 ? ` and ${countText(alike - 1)} like it` : '') +
    (labels.length ? `: ${labels.join(', ')}` : '');
  /** @type {Column<ThreadGroup>[]} */
  const columns = [
    {
      title: 'Thread and stack',
      value: (group) => [title(group), ...group.frames.map((frame) => frame.name)].join('\n'),
      cell: (group) => element('details', {},
        element('summary', {}, nameOf(title(group))),
        element('ol', { class: 'frames quiet' }, ...group.frames.map((frame) =>
          element('li', {}, nameOf(`${frame.name}${repeats(frame)} ${frame.location}`))),
        group.has_older_frames && element('li', {}, '\u2026'))),
    },
    { title: 'State', value: (group) => group.state, cell: (group) => group.state },
    numberColumn('Threads', (group) => group.count, countText),
    numberColumn('Stacks', (group) => group.stack_bytes, bytesText),
  ];
  if (groups.some((group) => group.retained_bytes !== null))
    columns.push(numberColumn('Retained', (group) => group.retained_bytes ?? 0, bytesText));
  return section('threads', 'Threads', 'Threads with the same state and stack share a row.',
    dataTable({ noun: 'group', rows: groups, columns, sortedBy: 3 }),
    leftOut(listed, count, 'hsdump threads'));
}

/** Follows the system's choice of light or dark until the button is used. */
function setUpTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const classes = document.documentElement.classList;
  const button = required('#theme');
  /** @param {boolean} dark */
  function set(dark) {
    classes.toggle('dark', dark);
    button.textContent = dark ? 'Light' : 'Dark';
  }
  system.addEventListener('change', () => set(system.matches));
  button.addEventListener('click', () => set(!classes.contains('dark')));
  set(system.matches);
}

/** @param {Findings} report */
function showReport(report) {
  const { dump, suspects, memory, series, diff, flame, retainers, threads } = report;
  document.title = `${dump.program}: hsdump report`;
  setUpTheme();
  fill(required('main'), {}, [
    heading(report),
    ...report.warnings.map((text) => element('p', { class: 'warning', role: 'note' }, text)),
    (suspects || memory) && element('div', { class: suspects && memory ? 'answer' : '' },
      suspects && suspectsSection(suspects, dump.live_bytes),
      memory && memorySection(memory)),
    series && section('series', 'Over time',
      `The largest bands by ${series.key} in ${counted(series.samples.length, 'dump')}.` +
      ' Point at a dump, or use the arrow keys.', seriesChart(series)),
    diff && diffSection(diff),
    flame && section('dominators', 'Dominators',
      'Each frame alone keeps alive all that lies below it. Click or press Enter to zoom in;' +
      ' arrow keys move, and Escape zooms out.', flameGraph(flame)),
    censusSection(report.censuses),
    retainers && retainersSection(retainers),
    threads && threadsSection(threads),
  ]);
}

showReport(JSON.parse(required('#data').textContent ?? ''));
