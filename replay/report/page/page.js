// Fills the page from the report, and answers the mouse and the keyboard.

/* global byId, element, grouped, counted, TimeLine, Cells, METRICS, Measure, PALETTE, HeatMap */

const WORST_LISTED = 50;

const rgb = (colour) => `rgb(${colour.join()})`;

class Page {
  constructor({facts: report, entities}) {
    this.cells = new Cells(entities);
    this.timeLine = new TimeLine(report);
    this.describe(report);
    if (this.cells.count === 0) {
      for (const part of document.querySelectorAll('section, #metrics')) part.hidden = true;
      return;
    }
    this.map = new HeatMap(this.cells, this.timeLine, report.n_windows);
    this.listenToButtons();
    this.listenToPointer();
    this.listenToKeys();
    addEventListener('resize', () => this.redraw());
    this.show(this.firstMetric());
  }

  /** That of the page's address, or else the first that has something to show. */
  firstMetric() {
    const asked = location.hash.slice(1);
    if (Object.keys(METRICS).includes(asked)) return asked;
    if (this.cells.errors.some(Boolean)) return 'errors';
    return this.cells.latencyUs.some(Boolean) ? 'latency' : 'count';
  }

  describe(report) {
    const {cells, timeLine} = this;
    const total = (counts) => counts.reduce((sum, count) => sum + count, 0);
    const idle = report.n_entities - cells.names.length;
    document.title = `${report.input} - perdure replay`;
    byId('title').textContent = report.input;
    byId('subtitle').textContent = cells.count === 0 ? 'No event is in the grid.' : [
      `${grouped(total(cells.events))} ${report.event_kind}`,
      counted(total(cells.errors), 'error'),
      counted(cells.names.length, 'entity', 'entities') +
          (idle > 0 ? `, and ${grouped(idle)} without events` : ''),
      `${counted(report.n_windows, 'window')} of ${timeLine.windowLength()}`,
    ].join(' · ');
    byId('warnings').replaceChildren(...report.warnings.map((text) => element('li', text)));
    byId('summary').textContent = report.summary;
    if (timeLine.isUtc) byId('start-heading').textContent = 'Start (UTC)';
  }

  show(key) {
    this.measure = new Measure(this.cells, METRICS[key]);
    for (const each of Object.keys(METRICS)) {
      byId(`metric-${each}`).setAttribute('aria-pressed', each === key);
    }
    byId('map-heading').textContent = `${METRICS[key].name} by entity and window`;
    this.listWorst();
    this.drawLegend();
    this.redraw();
  }

  redraw() {
    const {map} = this;
    this.hideTooltip();
    map.draw(this.measure);
    const isWhole = map.windows.isWhole && map.rows.isWhole;
    byId('zoom-out').disabled = byId('zoom-reset').disabled = isWhole;
  }

  drawLegend() {
    const {measure} = this;
    byId('ramp').style.background = `linear-gradient(to right, ${PALETTE.map(rgb).join()})`;
    byId('ramp-kind').textContent = measure.isLogarithmic ? 'log scale' : '';
    byId('ramp-labels').replaceChildren(...(measure.highest > 0 ? [0, 0.5, 1] : [0]).map(
        (share) => element('span', measure.metric.text(measure.valueAt(share)))));
  }

  valueText(metric, cell) {
    return metric.text(metric.of(this.cells, cell));
  }

  listWorst() {
    const {metric} = this.measure;
    const rows = this.measure.worst(WORST_LISTED).map((cell) => this.worstRow(cell));
    byId('worst-heading').textContent = metric.worst + (rows.length > 0 ? '' : ': none above 0');
    byId('worst').replaceChildren(...rows);
    byId('worst-frame').scrollTop = 0;
  }

  worstRow(cell) {
    const {cells, measure} = this;
    const value = (metric) => Object.assign(element('td', this.valueText(metric, cell)),
        {className: metric === measure.metric ? 'ranked' : ''});
    const name = element('td', cells.names[cells.row[cell]]);
    name.prepend(Object.assign(element('span', '', {background: rgb(measure.colourOf(cell))}),
        {className: 'swatch'}));

    const row = Object.assign(element('tr'), {tabIndex: 0});
    row.append(name, element('td', this.timeLine.startText(cells.window[cell])),
        element('td', grouped(cells.window[cell])), value(METRICS.count),
        element('td', grouped(cells.errors[cell])), value(METRICS.errors), value(METRICS.latency));
    row.addEventListener('click', () => {
      for (const each of byId('worst').children) each.classList.toggle('chosen', each === row);
      this.find(cell);
    });
    row.addEventListener('keydown', (event) => event.key === 'Enter' && row.click());
    return row;
  }

  /** Marks a cell, and zooms in until its neighbours can be told apart. */
  find(cell) {
    const {cells, map} = this;
    map.chosen = cell;
    map.windows.show(cells.window[cell] - 40, 80);
    map.rows.show(cells.row[cell] - 12, 24);
    this.redraw();
    byId('plot').scrollIntoView({block: 'nearest'});
  }

  /** Rows zoom in only until their names fit, and out only with the last of the windows. */
  zoom(factor, xShare = 0.5, yShare = 0.5) {
    const {windows, rows} = this.map;
    const rowsLag = windows.size / windows.total >= rows.size / rows.total;
    if (factor < 1 ? rows.cellPx < 16 : rowsLag) rows.scale(factor, yShare);
    windows.scale(factor, xShare);
    this.redraw();
  }

  showAll() {
    for (const range of [this.map.windows, this.map.rows]) range.show(0, range.total);
    this.redraw();
  }

  showTooltip(event, point) {
    const {cells, map, timeLine} = this;
    const {window, row, cell} = map.at(point.x, point.y);
    const merged = map.windows.sharing(window) * map.rows.sharing(row);
    const lines = [cells.names[row], `${timeLine.startText(window)}, window ${grouped(window)}`];
    if (cell < 0) {
      lines.push('No events');
    } else {
      lines.push(counted(cells.events[cell], 'event'),
          `${counted(cells.errors[cell], 'error')} (${this.valueText(METRICS.errors, cell)})`,
          `Mean latency ${this.valueText(METRICS.latency, cell)}`);
      if (merged > 1) lines.push(`The worst of the ${grouped(merged)} cells here`);
    }
    map.frame(byId('outline'), window, row);

    const tooltip = byId('tooltip');
    tooltip.replaceChildren(...lines.map((line) => element('div', line)));
    tooltip.hidden = false;
    tooltip.style.left = '0';
    const beside = (pointer, length, room) =>
      `${Math.max(0, pointer + 14 + length < room ? pointer + 14 : pointer - 14 - length)}px`;
    const page = document.documentElement;
    tooltip.style.top = beside(event.clientY, tooltip.offsetHeight, page.clientHeight);
    tooltip.style.left = beside(event.clientX, tooltip.offsetWidth, page.clientWidth);
  }

  hideTooltip() {
    byId('tooltip').hidden = byId('outline').hidden = true;
  }

  listenToButtons() {
    for (const key of Object.keys(METRICS)) {
      byId(`metric-${key}`).addEventListener('click', () => {
        location.replace(`#${key}`);
        this.show(key);
      });
    }
    byId('zoom-in').addEventListener('click', () => this.zoom(0.5));
    byId('zoom-out').addEventListener('click', () => this.zoom(2));
    byId('zoom-reset').addEventListener('click', () => this.showAll());
  }

  listenToPointer() {
    const plot = byId('plot');
    const {windows, rows} = this.map;
    const pointOf = (event) => {
      const {left, top} = plot.getBoundingClientRect();
      return {x: event.clientX - left, y: event.clientY - top};
    };
    // A drag along one axis leaves the other as it is.
    const dragged = (from, to, range) =>
      Math.abs(to - from) < 6 ? [0, range.lengthPx] : [Math.min(from, to), Math.max(from, to)];
    let drag = null;

    plot.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      drag = {...pointOf(event), pans: event.shiftKey, window: windows.first, row: rows.first};
    });
    plot.addEventListener('pointermove', (event) => {
      if (!drag) this.showTooltip(event, pointOf(event));
    });
    plot.addEventListener('pointerleave', () => drag || this.hideTooltip());
    addEventListener('pointermove', (event) => {
      if (!drag) return;
      const {x, y} = pointOf(event);
      if (drag.pans) {
        windows.show(drag.window - (x - drag.x) / windows.cellPx, windows.size);
        rows.show(drag.row - (y - drag.y) / rows.cellPx, rows.size);
        this.redraw();
        return;
      }
      const [left, right] = dragged(drag.x, x, windows);
      const [top, bottom] = dragged(drag.y, y, rows);
      byId('tooltip').hidden = true;
      byId('outline').hidden = false;
      Object.assign(byId('outline').style, {
        left: `${left}px`, top: `${top}px`, width: `${right - left}px`, height: `${bottom - top}px`,
      });
    });
    addEventListener('pointerup', (event) => {
      if (!drag) return;
      const point = pointOf(event);
      for (const [range, axis] of drag.pans ? [] : [[windows, 'x'], [rows, 'y']]) {
        const [from, to] = dragged(drag[axis], point[axis], range).map((px) => range.indexAt(px));
        range.show(from, to - from + 1);
      }
      drag = null;
      this.redraw();
      if (plot.contains(event.target)) this.showTooltip(event, point);
    });
    addEventListener('pointercancel', () => {
      drag = null;
      this.hideTooltip();
    });
    plot.addEventListener('dblclick', () => this.showAll());
    plot.addEventListener('wheel', (event) => {
      if (!(event.ctrlKey || event.metaKey) || event.deltaY === 0) return;
      event.preventDefault();
      const {x, y} = pointOf(event);
      const factor = Math.exp(Math.max(-0.4, Math.min(event.deltaY / 100, 0.4)));
      this.zoom(factor, x / windows.lengthPx, y / rows.lengthPx);
    }, {passive: false});
  }

  listenToKeys() {
    const {windows, rows} = this.map;
    const move = (range, direction) => () => {
      range.show(range.first + direction * Math.ceil(range.size / 5), range.size);
      this.redraw();
    };
    const actions = new Map([
      ['ArrowLeft', move(windows, -1)], ['ArrowRight', move(windows, 1)],
      ['ArrowUp', move(rows, -1)], ['ArrowDown', move(rows, 1)],
      ['+', () => this.zoom(0.5)], ['=', () => this.zoom(0.5)], ['-', () => this.zoom(2)],
      ['0', () => this.showAll()],
    ]);
    byId('map-section').addEventListener('keydown', (event) => {
      if (!actions.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      actions.get(event.key)();
    });
  }
}

new Page(JSON.parse(byId('report').textContent));
