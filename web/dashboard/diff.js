// The lines that differ between two texts.

import {el} from './dom.js';

const MOST_EDITS = 2000;
const MOST_SHOWN = 4000;
const CONTEXT = 2;

/**
 * Myers's search: round d has, for each diagonal x - y, how far along `old` d edits can get.
 * @param {string[]} old @param {string[]} next @returns {string} a sign for each line
 */
function script(old, next) {
  /** @typedef {{x: number, signs: string}} Reach */
  /** @type {Reach[]} */
  let last = [];
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    /** @type {Reach[]} */
    const round = [];
    for (let index = 0; index <= edits; index++) {
      const removing = last[index - 1], adding = last[index];
      let {x, signs} = edits === 0 ? {x: 0, signs: ''}
        : adding && (!removing || removing.x < adding.x) ? {x: adding.x, signs: `${adding.signs}+`}
          : {x: removing.x + 1, signs: `${removing.signs}-`};
      const diagonal = 2 * index - edits, from = x;
      while (x < old.length && old[x] === next[x - diagonal]) x++;
      signs += ' '.repeat(x - from);
      if (x === old.length && x - diagonal === next.length) return signs;
      round.push({x, signs});
    }
    last = round;
  }
  return '-'.repeat(old.length) + '+'.repeat(next.length);
}

/** @param {string} before @param {string} after @returns {DiffLine[]} */
export function diff(before, after) {
  const old = before.split('\n'), next = after.split('\n');
  let x = 0, y = 0;
  return [...script(old, next)].map(sign => {
    if (sign === '-') return {sign, text: old[x], number: ++x};
    if (sign === ' ') x++;
    return {sign: sign === '+' ? '+' : ' ', text: next[y], number: ++y};
  });
}

/** @param {DiffLine[]} lines */
export function diffView(lines) {
  /** @param {number} index */
  const nearChange = index =>
    lines.slice(Math.max(index - CONTEXT, 0), index + CONTEXT + 1).some(({sign}) => sign !== ' ');
  const shown = [...lines.keys()].filter(nearChange);
  const rows = shown.slice(0, MOST_SHOWN).map((index, place) => {
    const {sign, number, text} = lines[index];
    return [
      place > 0 && shown[place - 1] !== index - 1 && el('hr'),
      el('div', {class: {'+': 'added', '-': 'removed', ' ': undefined}[sign]},
        el('span', {class: 'muted'}, `${`${number}`.padStart(4)} ${sign} `), text),
    ];
  });
  return el('div', {class: 'diff', tabindex: 0, role: 'group', 'aria-label': 'Changed lines'}, rows,
    shown.length > MOST_SHOWN && el('p', {class: 'empty'}, `${shown.length - MOST_SHOWN} more lines`));
}
