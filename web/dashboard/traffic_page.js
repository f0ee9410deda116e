// The first page: all traffic, the keys that stand out, and every policy.

import {trafficCard} from './charts.js';
import {el, fill} from './dom.js';
import {bytes, exact, plural} from './format.js';
import {hotKeys} from './hot_keys.js';
import {figure, trafficFigures} from './parts.js';
import {policyList} from './policy_list.js';

/** @param {Overview} overview */
function figures(overview) {
  const {policies, store, nodes} = overview;
  const breakers = policies.filter(policy => policy.breaker);
  const open = breakers.filter(policy => policy.breaker !== 'closed').length;
  const queues = policies.filter(policy => policy.waiters > 0).length;
  return [
    trafficFigures(overview, overview.seconds, queues ? `in ${plural(queues, 'policy', 'policies')}` : 'no queues'),
    figure('Open breakers', exact(open), breakers.length ? `of ${exact(breakers.length)}` : 'no policy has one',
      open > 0 && 'refused'),
    store.kind === 'memory'
      ? figure('Store', 'Memory', `${plural(store.keys, 'key')}, ${bytes(store.bytes)}`)
      : figure('Store', 'Redis', store.connected ? plural(nodes?.length ?? 1, 'node') : 'unreachable',
        !store.connected && 'refused'),
  ];
}

/** @returns {View} */
export function trafficPage() {
  const top = el('div', {class: 'grid figures'});
  const chart = trafficCard('');
  const keys = hotKeys('', 5);
  const list = policyList();
  return {
    title: 'Traffic',
    element: el('div', {class: 'stack live'}, top, chart.element, keys.element, list.element),
    async refresh(overview) {
      fill(top, figures(overview));
      await Promise.all([chart.refresh(), keys.refresh(), list.refresh(overview)]);
    },
    close() {
      chart.close();
      list.close();
    },
  };
}
