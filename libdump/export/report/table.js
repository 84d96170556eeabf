/* A table that sorts and searches all its rows, and draws only the first few. */

const FIRST_ROWS = 15;
const MORE_ROWS = 200;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number} value What it sorts by. Text is also searched.
 * @property {(row: Row) => Child} cell
 * @property {boolean} [numeric]
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {(value: number) => Child} show
 * @returns {Column<Row>}
 */
function numberColumn(title, value, show) {
  return { title, value, cell: (row) => show(value(row)), numeric: true };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} value
 * @returns {Column<Row>}
 */
function nameColumn(title, value) {
  return { title, value, cell: (row) => nameOf(value(row)) };
}

/**
 * @template Row
 * @param {object} table
 * @param {string} table.noun What a row is.
 * @param {Row[]} table.rows
 * @param {Column<Row>[]} table.columns
 * @param {number} table.sortedBy The column whose descending order the rows are in.
 * @param {Child} [table.control] Goes before the search box.
 */
function dataTable({ noun, rows, columns, sortedBy, control }) {
  const search = searchBox(`Search ${noun}s`);
  const tally = element('output');
  const body = element('tbody');
  const more = element('button', { type: 'button', class: 'more' }, 'Show more');
  const sorted = [...rows];
  let descending = true;
  let limit = FIRST_ROWS;

  /** @param {Column<Row>} column */
  const classOf = (column) => ({ class: column.numeric ? 'number' : '' });

  const heads = columns.map((column, index) => {
    const button = element('button', { type: 'button' }, column.title);
    button.addEventListener('click', () => sortBy(index));
    return element('th', { scope: 'col', ...classOf(column) }, button);
  });

  /** @param {number} index */
  function sortBy(index) {
    const { value, numeric } = columns[index];
    descending = index === sortedBy ? !descending : Boolean(numeric);
    sortedBy = index;
    sorted.sort((a, b) =>
      (Number(value(a) > value(b)) - Number(value(a) < value(b))) * (descending ? -1 : 1));
    draw();
  }

  function draw() {
    const wanted = search.value.toLowerCase();
    const found = sorted.filter((row) => !wanted || columns.some((column) =>
      !column.numeric && String(column.value(row)).toLowerCase().includes(wanted)));
    body.replaceChildren(...found.slice(0, limit).map((row) => element('tr', {},
      ...columns.map((column) => element('td', classOf(column), column.cell(row))))));
    heads.forEach((head) => head.removeAttribute('aria-sort'));
    heads[sortedBy].setAttribute('aria-sort', descending ? 'descending' : 'ascending');
    tally.value = (wanted ? `${countText(found.length)} of ` : '') + counted(rows.length, noun);
    more.hidden = found.length <= limit;
  }

  search.addEventListener('input', draw);
  more.addEventListener('click', () => {
    limit += MORE_ROWS;
    draw();
  });
  draw();
  return element('div', {},
    element('div', { class: 'controls' }, control, search, tally),
    element('div', { class: 'scroller' },
      element('table', {}, element('thead', {}, element('tr', {}, ...heads)), body)),
    more);
}
