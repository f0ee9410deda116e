// The pieces that several pages are made of.

import {el} from './dom.js';
import {count, percent, rate} from './format.js';

/** @param {string} name */
export const policyLink = name => `#/policy/${encodeURIComponent(name)}`;

/** @param {string} policy @param {Record<string, string>} attrs */
export const keyLink = (policy, attrs = {}) => `#/keys/${encodeURIComponent(policy)}?${new URLSearchParams(attrs)}`;

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => el('span', {class: `badge ${tone}`}, text);

/** @param {string} tone @param {string} headline @param {Child} text @param {Child} [more] */
export const notice = (tone, headline, text, more) =>
  el('div', {class: `notice ${tone}`}, el('b', {}, `${headline} `), el('span', {}, text), more);

/** @param {Child[]} text */
export const empty = (...text) => el('p', {class: 'empty'}, text);

/** @param {string} tone @param {number} value @param {number} max */
export const bar = (tone, value, max) => el('progress', {class: tone, value, max: max || 1, 'aria-hidden': 'true'});

/** @param {string} label @param {string} value @param {string} note @param {string | false} [tone] */
export const figure = (label, value, note, tone) =>
  el('div', {class: 'card figure'}, el('span', {}, label), el('b', {class: tone}, value), el('small', {}, note));

/** @param {Traffic & {waiters: number}} recent @param {number} seconds @param {string} waitNote */
export const trafficFigures = ({allowed, refused, waiters}, seconds, waitNote) => [
  figure('Allowed', rate(allowed, seconds), `${count(allowed)} in the last minute`, allowed > 0 && 'allowed'),
  figure('Refused', rate(refused, seconds), `${percent(refused, allowed + refused)} of requests`,
    refused > 0 && 'refused'),
  figure('Waiting', count(waiters), waitNote, waiters > 0 && 'warning'),
];

/** @type {Record<BreakerState, [tone: string, words: string]>} */
export const BREAKER = {
  closed: ['allowed', 'closed'], open: ['refused', 'open'], half_open: ['warning', 'half open'],
};

/**
 * A heading that starts with # is over numbers.
 * @param {string[]} headings @param {Child[][]} rows
 */
export function table(headings, rows, kind = '') {
  /** @param {number} column */
  const align = column => headings[column].startsWith('#') && 'number';
  const head = headings.map((text, column) =>
    el('th', {class: align(column), scope: 'col'}, text.replace('#', '')));
  const body = rows.map(cells => el('tr', {}, cells.map((cell, column) => el('td', {class: align(column)}, cell))));
  return el('div', {class: 'scroll'},
    el('table', {class: kind}, el('thead', {}, el('tr', {}, head)), el('tbody', {}, body)));
}

/** @param {Record<string, string>} attrs */
export const keyText = attrs => Object.entries(attrs).map(([name, value], index) =>
  [index > 0 && ' ', el('span', {class: 'key'}, el('span', {class: 'muted'}, `${name}=`), el('bdi', {}, value))]);

/** @param {string} title @param {string} note @param {Child[]} content */
export const card = (title, note, ...content) => el('section', {class: 'card stack tight'},
  el('div', {class: 'row spread'}, el('h2', {}, title), el('span', {class: 'muted small'}, note)), content);

/**
 * Asks before something that cannot be undone.
 * @param {string} title @param {string} action @param {Child[]} content @returns {Promise<boolean>}
 */
export function confirmed(title, action, ...content) {
  /** @type {HTMLDialogElement} */
  const dialog = el('dialog', {class: 'card', 'aria-label': title},
    el('form', {method: 'dialog', class: 'stack'}, el('h2', {}, title), content,
      el('div', {class: 'row'},
        el('button', {type: 'button', onclick: () => dialog.close()}, 'Cancel'),
        el('button', {class: 'primary', value: 'yes'}, action))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise(resolve => dialog.addEventListener('close', () => {
    dialog.remove();
    resolve(dialog.returnValue === 'yes');
  }));
}
