// Numbers as people read them.

const whole = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});
const short = new Intl.NumberFormat('en', {maximumSignificantDigits: 2});

/** @param {number} number */
export const exact = number => whole.format(number);

/** @param {number} number */
export const count = number => number < 10 ? short.format(number)
  : number < 100_000 ? whole.format(Math.round(number)) : compact.format(number);

/** @param {number} total @param {number} seconds */
export const rate = (total, seconds) => `${count(total / Math.max(seconds, 1))}/s`;

/**
 * Never 0% or 100% unless it is exactly that.
 * @param {number} part @param {number} total
 */
export function percent(part, total) {
  const share = total ? 100 * part / total : 0;
  if (share > 0 && share < 0.1) return '<0.1%';
  return share > 99 && share < 100 ? '>99%' : `${count(share)}%`;
}

/** @param {number} amount @param {[number, string][]} units from the smallest */
function scaled(amount, units) {
  const [size, name] = units.filter(([each]) => amount >= each).at(-1) ?? units[0];
  return `${count(amount / size)} ${name}`;
}

/** @param {number} amount */
export const bytes = amount => scaled(amount, [[1, 'B'], [2 ** 10, 'KiB'], [2 ** 20, 'MiB'], [2 ** 30, 'GiB']]);

/** @param {number} milliseconds */
export const duration = milliseconds =>
  scaled(milliseconds, [[1, 'ms'], [1e3, 's'], [6e4, 'min'], [36e5, 'h'], [864e5, 'd']]);

/** @param {number} seconds since 1970 */
export const date = seconds => new Date(seconds * 1000).toLocaleString();

/** @param {number} number @param {string} one @param {string} many */
export const plural = (number, one, many = `${one}s`) => `${exact(number)} ${number === 1 ? one : many}`;
