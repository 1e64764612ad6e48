// The report's cells, and what can be measured of them.

/* global grouped, percent, duration */
/* exported Cells, METRICS, Measure, PALETTE */

/** The cells that have events, numbered by row and then by window. A row is an entity. */
class Cells {
  constructor(entities) {
    const numbersPerCell = 4;
    this.count = entities.reduce((sum, entity) => sum + entity.cells.length, 0) / numbersPerCell;
    this.names = entities.map((entity) => entity.name);
    this.rowStarts = new Uint32Array(entities.length + 1);
    this.row = new Uint32Array(this.count);
    this.window = new Uint32Array(this.count);
    this.events = new Uint32Array(this.count);
    this.errors = new Uint32Array(this.count);
    this.latencyUs = new Float64Array(this.count);

    let cell = 0;
    entities.forEach(({cells: numbers}, row) => {
      for (let at = 0, window = 0; at < numbers.length; at += numbersPerCell, ++cell) {
        window += numbers[at];
        this.row[cell] = row;
        this.window[cell] = window;
        this.events[cell] = numbers[at + 1];
        this.errors[cell] = numbers[at + 2];
        this.latencyUs[cell] = numbers[at + 3];
      }
      this.rowStarts[row + 1] = cell;
    });
  }
}

const METRICS = {
  count: {
    name: 'Events',
    worst: 'Busiest cells',
    of: (cells, cell) => cells.events[cell],
    text: (value) => grouped(Math.round(value)),
  },
  errors: {
    name: 'Error rate',
    worst: 'Cells with the highest error rate',
    of: (cells, cell) => cells.errors[cell] / cells.events[cell],
    text: percent,
    isShare: true,
  },
  latency: {
    name: 'Mean latency',
    worst: 'Slowest cells',
    of: (cells, cell) => cells.latencyUs[cell] / cells.events[cell] * 1000,
    text: duration,
  },
};

/** From low to high. It darkens all the way, so that it also reads without colour. */
const PALETTE = [[255, 244, 205], [253, 200, 110], [240, 120, 60], [185, 35, 75], [62, 10, 80]];

const SHADES = Array.from({length: 256}, (_, shade) => {
  const position = shade / 255 * (PALETTE.length - 1);
  const stop = Math.min(Math.floor(position), PALETTE.length - 2);
  const [low, high] = [PALETTE[stop], PALETTE[stop + 1]];
  return low.map((amount, part) => amount + (high[part] - amount) * (position - stop));
});

/** One metric's value for every cell, and the scale that colours them. */
class Measure {
  constructor(cells, metric) {
    this.cells = cells;
    this.metric = metric;
    this.values = new Float64Array(cells.count);
    this.highest = 0;
    let leastPositive = Infinity;
    for (let cell = 0; cell < cells.count; ++cell) {
      const value = this.values[cell] = metric.of(cells, cell);
      this.highest = Math.max(this.highest, value);
      if (value > 0) leastPositive = Math.min(leastPositive, value);
    }
    this.isLogarithmic = !metric.isShare && this.highest > 50 * leastPositive;
    this.lowest = this.isLogarithmic ? leastPositive : 0;
  }

  /** Of two equal values, that of more events is the worse. */
  isWorse(cell, other) {
    const {values, cells: {events}} = this;
    return (values[cell] - values[other] || events[cell] - events[other]) > 0;
  }

  /** The worst first, leaving out values of 0. */
  worst(limit) {
    const worst = [];
    for (let cell = 0; cell < this.cells.count; ++cell) {
      let place = worst.length;
      while (place > 0 && this.isWorse(cell, worst[place - 1])) --place;
      if (place === limit || this.values[cell] === 0) continue;
      worst.splice(place, 0, cell);
      if (worst.length > limit) worst.pop();
    }
    return worst;
  }

  /** The value at a share of the way along the scale. */
  valueAt(share) {
    return this.isLogarithmic ? this.lowest * (this.highest / this.lowest) ** share
                              : this.highest * share;
  }

  /** Red, green and blue. */
  colourOf(cell) {
    const value = this.values[cell];
    if (value <= this.lowest) return SHADES[0];
    const share = this.isLogarithmic
      ? Math.log(value / this.lowest) / Math.log(this.highest / this.lowest)
      : value / this.highest;
    return SHADES[Math.ceil(share * (SHADES.length - 1))];
  }
}
