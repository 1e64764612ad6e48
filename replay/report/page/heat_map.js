// Draws the part of the grid that is in view, with its axes.

/* global byId, element, grouped */
/* exported HeatMap */

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/** The windows or rows in view. Where they are too thin to see, several share a spot. */
class VisibleRange {
  constructor(total, leastSpotPx) {
    this.total = total;
    this.leastSpotPx = leastSpotPx;
    this.show(0, total);
  }

  get end() { return this.first + this.size; }
  get isWhole() { return this.size === this.total; }

  show(first, size) {
    this.size = clamp(Math.round(size), 1, this.total);
    this.first = clamp(Math.round(first), 0, this.total - this.size);
  }

  /** Keeps what is at `share` of the way in its place. */
  scale(factor, share) {
    const size = clamp((factor < 1 ? Math.floor : Math.ceil)(this.size * factor), 1, this.total);
    this.show(this.first + share * (this.size - size), size);
  }

  fit(lengthPx) {
    this.lengthPx = lengthPx;
    this.cellPx = lengthPx / this.size;
    this.perSpot = Math.ceil(this.leastSpotPx / this.cellPx);
    this.spotPx = this.perSpot * this.cellPx;
    this.spots = Math.ceil(this.size / this.perSpot);
  }

  indexAt(px) { return this.first + clamp(Math.floor(px / this.cellPx), 0, this.size - 1); }
  spotOf(index) { return Math.floor((index - this.first) / this.perSpot); }
  /** How many windows or rows share the spot of this one. */
  sharing(index) { return Math.min(this.perSpot, this.size - this.spotOf(index) * this.perSpot); }
}

class HeatMap {
  constructor(cells, timeLine, windowCount) {
    this.cells = cells;
    this.timeLine = timeLine;
    this.windows = new VisibleRange(windowCount, 3);
    this.rows = new VisibleRange(cells.names.length, 2);
    /** The cell that is marked, or -1. */
    this.chosen = -1;

    const longest = cells.names.reduce((most, name) => Math.max(most, name.length), 0);
    byId('names').style.width = `min(${clamp(longest + 1, 14, 32)}ch, 25vw)`;
    byId('plot').style.height = `${clamp(cells.names.length * 30, 60, 512)}px`;
  }

  /** The cell whose colour is at a point, or -1, and its window and row. */
  at(x, y) {
    const window = this.windows.indexAt(x);
    const row = this.rows.indexAt(y);
    const spot = this.rows.spotOf(row) * this.windows.spots + this.windows.spotOf(window);
    const cell = this.worstInSpot[spot];
    if (cell < 0) return {window, row, cell};
    return {window: this.cells.window[cell], row: this.cells.row[cell], cell};
  }

  /** Puts `box` over the spot of a window and row. */
  frame(box, window, row) {
    const {windows, rows} = this;
    box.hidden = false;
    Object.assign(box.style, {
      left: `${windows.spotOf(window) * windows.spotPx}px`,
      top: `${rows.spotOf(row) * rows.spotPx}px`,
      width: `${windows.spotPx}px`,
      height: `${rows.spotPx}px`,
    });
  }

  draw(measure) {
    const {cells, windows, rows, chosen} = this;
    windows.fit(Math.max(byId('plot').clientWidth, 1));
    rows.fit(byId('plot').clientHeight);
    this.findWorstInSpots(measure);
    this.paint(measure);
    this.labelRows();
    this.labelTimes();
    if (chosen >= 0) this.frame(byId('marker'), cells.window[chosen], cells.row[chosen]);

    const merged = windows.perSpot * rows.perSpot;
    byId('shown').textContent =
        `Windows ${grouped(windows.first)} to ${grouped(windows.end - 1)}, ` +
        `${grouped(rows.size)} of ${grouped(rows.total)} entities.` +
        (merged > 1 ? ` Each spot shows the worst of ${grouped(merged)} cells.` : '');
  }

  /** An average would hide the one bad cell that someone is looking for. */
  findWorstInSpots(measure) {
    const {cells, windows, rows} = this;
    const worst = this.worstInSpot = new Int32Array(windows.spots * rows.spots).fill(-1);
    for (let cell = cells.rowStarts[rows.first]; cell < cells.rowStarts[rows.end]; ++cell) {
      const window = cells.window[cell];
      if (window < windows.first || window >= windows.end) continue;
      const spot = rows.spotOf(cells.row[cell]) * windows.spots + windows.spotOf(window);
      if (worst[spot] < 0 || measure.isWorse(cell, worst[spot])) worst[spot] = cell;
    }
  }

  paint(measure) {
    const {windows, rows} = this;
    const pixels = new ImageData(windows.spots, rows.spots);
    const bytes = pixels.data;
    this.worstInSpot.forEach((cell, spot) => {
      if (cell < 0) return;
      const colour = measure.colourOf(cell);
      for (let part = 0; part < 3; ++part) bytes[spot * 4 + part] = colour[part];
      bytes[spot * 4 + 3] = 255;
    });
    const spots = new OffscreenCanvas(windows.spots, rows.spots);
    spots.getContext('2d').putImageData(pixels, 0, 0);

    const canvas = byId('map');
    canvas.width = Math.round(windows.lengthPx * devicePixelRatio);
    canvas.height = Math.round(rows.lengthPx * devicePixelRatio);
    const pen = canvas.getContext('2d');
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(spots, 0, 0, windows.spots * windows.spotPx, rows.spots * rows.spotPx);

    const borders = (range) => Array.from({length: range.cellPx >= 8 ? range.size - 1 : 0},
        (_, index) => Math.round((index + 1) * range.cellPx));
    pen.fillStyle = 'white';
    for (const x of borders(windows)) pen.fillRect(x, 0, 1, rows.lengthPx);
    for (const y of borders(rows)) pen.fillRect(0, y, windows.lengthPx, 1);
  }

  labelRows() {
    const {cells, rows} = this;
    const stride = Math.ceil(16 / rows.cellPx);
    const labels = [];
    for (let row = rows.first; row < rows.end; row += stride) {
      const top = `${(row - rows.first + 0.5) * rows.cellPx}px`;
      const title = cells.names[row];
      labels.push(Object.assign(element('div', title, {top}), {title}));
    }
    byId('names').replaceChildren(...labels);
  }

  labelTimes() {
    const {timeLine, windows} = this;
    byId('axis-caption').textContent = timeLine.caption(windows.first);
    byId('axis').replaceChildren(...timeLine.ticks(windows, windows.lengthPx).map(
        ({share, label}) => element('div', label, {left: `${share * 100}%`})));
  }
}
