// What needs attention, above every page.

import {el} from './dom.js';
import {date, plural} from './format.js';
import {notice, policyLink} from './parts.js';

const MOST_ALERTS = 4;

/** @param {Overview} overview */
export function notices({store, reload_failed: reloadFailed, alerts}) {
  const down = store.connected === false;
  const firing = alerts.filter(({name}) => !(down && name === 'store_down')).map(({policy, summary, started}) =>
    notice('refused', 'Alert:', [summary, el('span', {class: 'muted'}, ` (since ${date(started)}) `),
      policy && el('a', {href: policyLink(policy)}, 'Show')]));
  return [
    down && notice('refused', 'Redis cannot be reached.',
      'Each policy goes by its on_store_failure until it is back.'),
    reloadFailed && notice('warning', 'The rules file was not taken,',
      ['so the rules before it are still in force. ', el('a', {href: '#/rules'}, 'See why')]),
    firing.length <= MOST_ALERTS ? firing : el('details', {class: 'notice refused'},
      el('summary', {}, el('b', {}, `${plural(firing.length, 'alert')} are firing`)),
      el('div', {class: 'stack tight'}, firing)),
  ];
}
