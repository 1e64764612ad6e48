// Numbers and times as people read them, and elements that hold them. Times are BigInts of
// nanoseconds, since a Unix time does not fit a Number.

/* exported byId, element, grouped, counted, percent, duration, TimeLine */

const byId = (id) => document.getElementById(id);

/** The only way that text from a trace enters the page. */
function element(tag, text = '', style = {}) {
  const made = document.createElement(tag);
  made.textContent = text;
  Object.assign(made.style, style);
  return made;
}

const grouped = (number) => number.toLocaleString('en-US');
const counted = (count, one, many = `${one}s`) => `${grouped(count)} ${count === 1 ? one : many}`;
const threeDigits = (number) => number.toLocaleString('en-US', {maximumSignificantDigits: 3});

/** Never rounds up to 100%. */
const percent = (share) => `${threeDigits(share < 1 ? Math.min(share * 100, 99.9) : 100)}%`;

const SECOND = 1000000000n;
const DAY = 86400n * SECOND;
const UNITS = [
  ['d', DAY], ['h', 3600n * SECOND], ['min', 60n * SECOND], ['s', SECOND], ['ms', 1000000n],
  ['µs', 1000n], ['ns', 1n],
];

/** To three digits: "1.25 ms". */
function duration(ns) {
  const unit = UNITS.find(([, size]) => ns >= size);
  return unit ? `${threeDigits(ns / Number(unit[1]))} ${unit[0]}` : '0';
}

/** The distances between the ticks of an axis, shortest first. */
const TICK_STEPS = [
  ...[0n, 1n, 2n, 3n, 4n, 5n, 6n, 7n, 8n].flatMap((n) => [1n, 2n, 5n].map((m) => m * 10n ** n)),
  ...[1n, 60n].flatMap((n) => [1n, 2n, 5n, 10n, 15n, 30n].map((m) => m * n * SECOND)),
  ...[1n, 2n, 3n, 6n, 12n].map((m) => m * 3600n * SECOND),
  ...[1n, 2n, 7n, 30n, 100n, 365n, 3650n, 36500n].map((m) => m * DAY),
];

/** When the windows are: in UTC, or from time 0 for input that has no origin. */
class TimeLine {
  constructor(report) {
    this.origin = BigInt(report.origin_ns);
    this.windowSize = BigInt(report.window_size_ns);
    this.isUtc = this.origin !== 0n;
  }

  startOf(window) {
    return this.origin + BigInt(window) * this.windowSize;
  }

  /** In the largest unit that divides `step`. */
  static exact(time, step) {
    const [name, size] = UNITS.find(([, each]) => step % each === 0n);
    return `${grouped(time / size)} ${name}`;
  }

  /** The date and the time of day, the latter with enough digits to tell `step`s apart. */
  static utc(time, step) {
    const [date, clock] = new Date(Number(time / SECOND) * 1000).toISOString().split(/[T.]/);
    const digits = step >= SECOND ? 0 : step >= 1000000n ? 3 : step >= 1000n ? 6 : 9;
    const fraction = String(time % SECOND).padStart(9, '0').slice(0, digits);
    return {date, clock: fraction ? `${clock}.${fraction}` : clock};
  }

  windowLength() {
    return TimeLine.exact(this.windowSize, this.windowSize);
  }

  startText(window) {
    if (!this.isUtc) return TimeLine.exact(this.startOf(window), this.windowSize);
    const {date, clock} = TimeLine.utc(this.startOf(window), this.windowSize);
    return `${date} ${clock}`;
  }

  /** What the ticks from this window on leave out. */
  caption(window) {
    return this.isUtc ? `${TimeLine.utc(this.startOf(window), DAY).date} UTC` : 'from time 0';
  }

  /** Round times within a range of windows, each with its share of the way. */
  ticks(range, widthPx) {
    const first = this.startOf(range.first);
    const span = BigInt(range.size) * this.windowSize;
    const label = (time, step) => {
      if (!this.isUtc) return TimeLine.exact(time, step);
      const {date, clock} = TimeLine.utc(time, step);
      return time % DAY === 0n ? date : clock;
    };
    const labelPx = (step) => 24 + 8 * label(first + span, step).length;
    const step = TICK_STEPS.find((each) => Number(each) / Number(span) * widthPx >= labelPx(each));
    if (!step) return [];
    const ticks = [];
    for (let time = (first + step - 1n) / step * step; time < first + span; time += step) {
      const share = Number(time - first) / Number(span);
      const fits = (1 - share) * widthPx >= labelPx(step) - 24;
      ticks.push({share, label: fits ? label(time, step) : ''});
    }
    return ticks;
  }
}
