// Added to a report's page by the tests. It uses the page as a person would, through its elements
// alone, and then replaces the page with what it saw, as JSON.

/* exported drive */

function drive(scenario) {
  const find = (selector) => document.querySelector(selector);
  const texts = (selector, parent = document) =>
    Array.from(parent.querySelectorAll(selector), (each) => each.textContent);
  /** `x` and `y` are shares of the map's width and height. */
  const send = (Kind, type, x, y, more = {}) => {
    const {left, top, width, height} = find('#plot').getBoundingClientRect();
    const at = {clientX: left + x * width, clientY: top + y * height};
    find('#map').dispatchEvent(new Kind(type, {bubbles: true, cancelable: true, ...at, ...more}));
  };
  const user = {
    texts,
    click: (selector) => find(selector).click(),
    press: (key) => find('#plot').dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})),
    wheel: (x, y, deltaY) => send(WheelEvent, 'wheel', x, y, {deltaY, ctrlKey: true}),
    drag(from, to, more) {
      send(PointerEvent, 'pointerdown', ...from, more);
      send(PointerEvent, 'pointermove', ...to, more);
      send(PointerEvent, 'pointerup', ...to, more);
    },
    hover(x, y) {
      send(PointerEvent, 'pointermove', x, y);
      return find('#tooltip').hidden ? [] : texts('#tooltip div');
    },
    colour(x, y) {
      const map = find('#map');
      return [...map.getContext('2d').getImageData(x * map.width, y * map.height, 1, 1).data];
    },
    worst: () => Array.from(document.querySelectorAll('#worst tr'), (row) => texts('td', row)),
    shown: () => find('#shown').textContent,
  };

  let seen;
  try {
    seen = scenario(user);
  } catch (error) {
    seen = {error: error.stack};
  }
  // Escaped so that the browser prints it as it is.
  const json = JSON.stringify(seen).replace(/[<>&]/g, (c) => `\\u00${c.charCodeAt().toString(16)}`);
  document.documentElement.textContent = json;
}
