// The tables of the hottest and the most refused keys.

import {call} from './api.js';
import {el, fill, inUse} from './dom.js';
import {count} from './format.js';
import {bar, card, empty, keyLink, keyText, table} from './parts.js';

/**
 * A key that the server cut short, or that is not UTF-8, would look up another.
 * @param {HotKey} key
 */
const keyCell = key => key.cut || Object.values(key.attrs).some(value => value.includes('\ufffd'))
  ? [keyText(key.attrs), key.cut && '…'] : el('a', {href: keyLink(key.policy, key.attrs)}, keyText(key.attrs));

/** @param {HotKey} key */
const refusals = key => [
  key.shadowed > 0 && el('span', {class: 'warning small shadowed'}, `shadow ${count(key.shadowed)}`),
  el('span', {class: key.refused ? 'refused' : 'muted'}, count(key.refused)),
];

/** @param {string} policy empty for all @param {number} rows */
export function hotKeys(policy, rows) {
  const element = el('div', {class: 'grid', id: 'hot-keys'});

  /** @param {HotKey[]} keys @param {string} tone @param {(key: HotKey) => number} measure */
  const keyTable = (keys, tone, measure) => table(
    [policy ? 'Key' : 'Key and policy', '#', '#Requests', '#Refused'],
    keys.slice(0, rows).map(key => [
      el('div', {class: 'row'}, el('span', {}, keyCell(key)),
        !policy && el('span', {class: 'muted small'}, key.policy)),
      bar(tone, measure(key), measure(keys[0])), count(key.requests), refusals(key),
    ]), 'keys');

  return {
    element,
    async refresh() {
      /** @type {{hottest: HotKey[], most_refused: HotKey[]}} */
      const {hottest, most_refused: refused} = await call('keys', {policy});
      if (inUse(element)) return;
      fill(element,
        card('Hottest keys', 'last minute', hottest.length ? keyTable(hottest, 'allowed', key => key.requests)
          : empty('Keys appear as requests meet limits that have ', el('code', {}, 'per'), '.')),
        card('Most refused keys', 'last minute', refused.length
          ? keyTable(refused, 'refused', key => key.refused + key.shadowed) : empty('No key has been refused.')));
    },
  };
}
