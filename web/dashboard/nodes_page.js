// The store's health, and the nodes that share it.

import {Problem, call} from './api.js';
import {el, fill} from './dom.js';
import {bytes, count, date, duration, exact, percent} from './format.js';
import {badge, bar, card, confirmed, empty, figure, notice, table} from './parts.js';

/** @type {Map<string, [tone: string, label: string, meaning: string]>} */
const STATES = new Map([
  ['published', ['allowed', 'published', '']],
  ['pending', ['muted', 'not yet seen', '']],
  ['unsaved', ['warning', 'published, not saved', 'Its file cannot be written, so it has them in memory.']],
  ['kept', ['warning', 'its own', 'Its file has other rules than those which were replaced.']],
  ['refused', ['refused', 'refused them', 'They are not valid there, or need an edit of its file. See its log.']],
  ['ignored', ['muted', 'its own', 'It takes no published rules.']],
]);

/** @param {NodeReport} node @param {string | undefined} own the id of this node's rules */
function rulesCell(node, own) {
  if (node.name === undefined) return el('span', {class: 'muted'}, 'A program with the library, or just started');
  const [tone, label, meaning] = STATES.get(node.state ?? '') ??
    (node.self ? [] : node.rules === own ? ['muted', 'same as here'] : ['warning', 'different']);
  return [
    el('code', {}, node.rules?.slice(0, 8)), ' ', tone && label && badge(tone, label),
    meaning && el('div', {class: 'muted small'}, node.refusal ?? meaning),
  ];
}

/** @param {NodeReport[]} nodes @param {boolean} withShares */
export function nodeTable(nodes, withShares) {
  const own = nodes.find(node => node.self)?.rules;
  const sorted = [...nodes].sort((a, b) => `${a.name} ${a.id}`.localeCompare(`${b.name} ${b.id}`));
  return table(['Node', 'Rules', ...withShares ? ['#Weight', '', '#Share'] : []], sorted.map(node => [
    [el('b', {}, node.name), ' ', el('code', {class: 'muted'}, node.self ? 'this node' : node.id.slice(0, 6))],
    rulesCell(node, own),
    ...withShares ? [exact(node.weight), bar('allowed', node.share, 1), percent(node.share, 1)] : [],
  ]), 'nodes');
}

/** @param {StoreReport} store @param {Timing | undefined} before */
function redisFigures({connected, calls = 0, errors = 0, degraded = 0, latency}, before) {
  const answered = (latency?.count ?? 0) - (before?.count ?? 0);
  const took = (latency?.microseconds ?? 0) - (before?.microseconds ?? 0);
  return [
    figure('Redis', connected ? 'Up' : 'Down', `${count(calls)} calls so far`, connected ? 'allowed' : 'refused'),
    figure('Latency', answered > 0 ? duration(took / answered / 1000) : '–', 'mean of recent calls'),
    figure('Failed calls', count(errors), 'since the server started', errors > 0 && 'warning'),
    figure('Decided without it', count(degraded), 'since the server started', degraded > 0 && 'warning'),
  ];
}

/** @returns {View} */
export function nodesPage() {
  const top = el('div', {class: 'grid figures'});
  const list = el('div');
  const published = el('span', {class: 'grow muted'});
  const failure = el('div', {role: 'alert'});
  const publication = el('div', {class: 'card row', hidden: true}, published, el('button', {async onclick() {
    const text = 'Each node keeps the rules that it has now. One that starts later keeps its file as it is.';
    if (!await confirmed('Withdraw the published rules?', 'Withdraw', el('p', {}, text))) return;
    await call('rules/withdraw', {}, '').then(() => fill(failure),
      error => fill(failure, notice('refused', 'That failed.', Problem.from(error).message)));
  }}, 'Withdraw'));
  /** @type {(Timing | undefined)[]} */
  const latencies = [undefined];

  return {
    title: 'Nodes',
    element: el('div', {class: 'stack live'}, top, list, publication, failure),
    async refresh({store, nodes, uptime, publication: latest}) {
      if (latencies.push(store.latency) > 10) latencies.shift();
      fill(top, nodes ? redisFigures(store, latencies[0]) : [
        figure('Store', 'Memory', `up for ${duration(uptime * 1000)}`),
        figure('Refused as full', count(store.refused_full), 'since the server started',
          store.refused_full > 0 && 'refused'),
      ], figure('Keys on this node', count(store.keys), bytes(store.bytes)));
      fill(list, nodes
        ? card('Nodes on this Redis',
          store.connected ? 'a node keeps to its share of each limit while Redis is away' : 'as last seen',
          nodeTable(nodes, true))
        : card('Nodes', '', empty('This node counts by itself. Give ', el('code', {}, 'store:'),
          ' a Redis URL to share its limits with others.')));
      publication.hidden = !latest;
      fill(published, latest && ['The rules ', el('code', {}, latest.rules.slice(0, 8)),
        ` were published by ${latest.from}, ${date(latest.time)}.`]);
    },
  };
}
