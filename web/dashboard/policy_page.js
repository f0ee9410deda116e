// One policy: its traffic, limits, variants and keys.

import {call} from './api.js';
import {trafficCard} from './charts.js';
import {el, fill} from './dom.js';
import {duration, exact, percent, plural} from './format.js';
import {hotKeys} from './hot_keys.js';
import {BREAKER, badge, bar, card, empty, figure, keyLink, table, trafficFigures} from './parts.js';

/** @param {LimitReport} limit @param {PolicyReport} policy */
function limitRow(limit, policy) {
  const refused = policy.refusals.reduce((sum, each) => sum + (each.limit === limit.name ? each.count : 0), 0);
  const range = limit.floor === undefined ? '' : `, between ${exact(limit.floor)} and ${exact(limit.ceiling ?? 0)}`;
  return [
    el('b', {}, limit.name),
    el('div', {class: 'row'}, el('code', {}, limit.algorithm ?? limit.kind),
      limit.adaptive !== undefined && badge('allowed', `now ${exact(limit.adaptive)}${range}`),
      limit.shadow_refusals !== undefined && badge('warning', 'shadow'),
      limit.overrides ? badge('muted', plural(limit.overrides, 'override')) : ''),
    limit.per?.length ? el('code', {}, limit.per.join(', '))
      : el('span', {class: 'muted'}, limit.per && 'everyone'),
    limit.shadow_refusals === undefined ? exact(refused)
      : el('span', {class: 'warning'}, `would refuse ${exact(limit.shadow_refusals)}`),
  ];
}

/** @param {PolicyReport} policy */
function details(policy) {
  const variants = policy.limits.flatMap(limit => limit.variants.map(({name, allowed, refused}) =>
    [limit.name, name, exact(allowed), exact(refused), percent(refused, allowed + refused)]));
  const reasons = [...policy.refusals].sort((a, b) => b.count - a.count).map(({reason, limit, count}) =>
    [reason.replace('_', ' '), limit, bar('refused', count, policy.refused), exact(count)]);
  const since = 'since the server started';
  return [
    card('Limits', since,
      table(['Limit', 'Numbers', 'For each', '#Refused'], policy.limits.map(limit => limitRow(limit, policy)))),
    el('div', {class: 'grid'},
      card('Why requests were refused', since,
        reasons.length ? table(['Reason', 'Limit', '', '#Requests'], reasons) : empty('None has been refused.')),
      variants.length > 0 &&
        card('Variants', since, table(['Limit', 'Variant', '#Allowed', '#Refused', '#Share refused'], variants))),
  ];
}

/** @param {PolicyReport} policy */
function breakerFigure({breaker, breaker_openings: openings}) {
  return breaker &&
    figure('Breaker', BREAKER[breaker][1], `opened ${plural(openings, 'time')}`, BREAKER[breaker][0]);
}

/** @param {string} name @returns {View} */
export function policyPage(name) {
  const top = el('div', {class: 'grid figures'});
  const rest = el('div', {class: 'stack', id: 'details'});
  const chart = trafficCard(name);
  const keys = hotKeys(name, 10);
  const lookUp = el('a', {href: keyLink(name)}, 'Look up a key');
  const content = el('div', {class: 'stack'}, top, chart.element, rest, keys.element);
  const missing = el('p', {class: 'empty card', hidden: true}, 'The rules in force have no such policy.');
  return {
    title: name,
    element: el('div', {class: 'stack live'},
      el('div', {class: 'row spread'}, el('h1', {}, name), lookUp), missing, content),
    async refresh(overview) {
      const recent = overview.policies.find(policy => policy.name === name);
      missing.hidden = !(content.hidden = !recent);
      if (!recent) return;
      /** @type {[PolicyReport, void, void]} */
      const [policy] = await Promise.all([call('policy', {name}), chart.refresh(), keys.refresh()]);
      const {count, microseconds} = policy.waits;
      const waits = count ? `a wait averages ${duration(microseconds / count / 1000)}` : 'none has queued';
      lookUp.hidden = keys.element.hidden = !policy.in_rules;
      fill(top, trafficFigures(recent, overview.seconds, waits), breakerFigure(policy));
      fill(rest, details(policy));
    },
    close: chart.close,
  };
}
