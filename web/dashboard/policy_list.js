// A card for each policy. Only those in sight have a chart.

import {TrafficChart, fetchTraffic} from './charts.js';
import {el, fill, inUse} from './dom.js';
import {count, exact, percent, rate} from './format.js';
import {BREAKER, badge, empty, policyLink} from './parts.js';

const MOST_CHARTS = 100;
const names = new Intl.Collator(undefined, {numeric: true});

/** @type {Record<string, (a: PolicySummary, b: PolicySummary) => number>} */
const ORDERS = {
  'Busiest first': (a, b) => b.allowed + b.refused - a.allowed - a.refused,
  'Most refused first': (a, b) => b.refused - a.refused,
  'Most waiting first': (a, b) => b.waiters - a.waiters,
  'By name': (a, b) => names.compare(a.name, b.name),
  'As in the file': () => 0,
};

/** @param {PolicySummary} policy @param {number} seconds */
const summary = ({name, allowed, refused, waiters, breaker, adaptive, shadow}, seconds) => [
  el('div', {class: 'row'}, el('h3', {class: 'grow', title: name}, name),
    waiters > 0 && badge('warning', `${count(waiters)} waiting`), shadow && badge('muted', 'shadow')),
  el('div', {class: 'row spread small muted'}, allowed + refused === 0 ? 'No requests in the last minute' : [
    el('span', {}, el('b', {class: 'allowed'}, rate(allowed, seconds)), ' allowed'),
    el('span', {}, el('b', {class: refused > 0 && 'refused'}, percent(refused, allowed + refused)), ' refused')]),
  el('div', {class: 'row badges'},
    breaker && badge(breaker === 'closed' ? 'muted' : BREAKER[breaker][0], `breaker ${BREAKER[breaker][1]}`),
    adaptive.map(limit => badge('muted', `${limit.limit} now ${count(limit.count)}`))),
];

class PolicyCard {
  /** @param {string} name */
  constructor(name) {
    this.name = name;
    this.text = el('div');
    this.box = el('div', {class: 'chart'});
    this.element = el('a', {class: 'card policy', href: policyLink(name), 'data-name': name}, this.text, this.box);
    /** @type {TrafficChart | undefined} */
    this.chart = undefined;
    this.shown = '';
  }

  /** @param {PolicySummary} policy @param {number} seconds */
  show(policy, seconds) {
    const state = JSON.stringify([policy, policy.allowed + policy.refused > 0 && seconds]);
    if (state !== this.shown) fill(this.text, summary(policy, seconds));
    this.shown = state;
  }

  /** @param {boolean} visible */
  setVisible(visible) {
    this.chart?.close();
    this.chart = visible ? new TrafficChart(this.box, true) : undefined;
  }
}

// These outlast the page, for coming back from a policy.
const search = el('input', {type: 'search', placeholder: 'Search policies  /', 'aria-label': 'Search policies'});
const order = el('select', {'aria-label': 'Order'}, Object.keys(ORDERS).map(name => el('option', {}, name)));

export function policyList() {
  /** @type {Map<string, PolicyCard>} */
  const cards = new Map();
  /** @type {PolicySummary[]} */
  let policies = [];
  const grid = el('div', {class: 'grid policies'});
  const tally = el('span', {class: 'muted grow', id: 'tally'});
  const nothing = el('div');

  const sight = new IntersectionObserver(changes => {
    for (const {target, isIntersecting} of changes) {
      cards.get(target.getAttribute('data-name') ?? '')?.setVisible(isIntersecting);
    }
    drawCharts().catch(() => {});  // the next refresh reports a server that is gone
  }, {rootMargin: '100px'});

  async function drawCharts() {
    const visible = [...cards.values()].filter(card => card.chart).slice(0, MOST_CHARTS);
    if (visible.length === 0) return;
    const {step, series} = await fetchTraffic(visible.map(card => card.name));
    series.forEach((each, index) => visible[index].chart?.draw(each, step));
  }

  function arrange() {
    const wanted = search.value.trim().toLowerCase();
    const listed = policies.filter(({name}) => name.toLowerCase().includes(wanted)).sort(ORDERS[order.value]);
    listed.forEach(({name}, index) => {
      const {element} = /** @type {PolicyCard} */ (cards.get(name));
      if (grid.children[index] !== element) grid.insertBefore(element, grid.children[index] ?? null);
    });
    while (grid.children.length > listed.length) grid.lastChild?.remove();
    fill(tally, wanted && `${exact(listed.length)} of `, exact(policies.length));
    fill(nothing,
      listed.length === 0 && empty(wanted ? 'No policy has that in its name.' : 'There are no policies.'));
  }
  search.oninput = order.onchange = arrange;

  /** @param {Overview} overview */
  function refresh(overview) {
    policies = overview.policies;
    const gone = new Map(cards);
    for (const policy of policies) {
      const card = cards.get(policy.name) ?? new PolicyCard(policy.name);
      if (!gone.delete(policy.name)) sight.observe(card.element);
      cards.set(policy.name, card);
      card.show(policy, overview.seconds);
    }
    for (const [name, card] of gone) {
      sight.unobserve(card.element);
      card.setVisible(false);
      cards.delete(name);
    }
    if (!inUse(grid)) arrange();
    return drawCharts();
  }

  return {
    element: el('section', {class: 'stack tight'},
      el('div', {class: 'row'}, el('h2', {}, 'Policies'), tally, search, order), grid, nothing),
    refresh,
    close() {
      sight.disconnect();
      cards.forEach(card => card.setVisible(false));
    },
  };
}
