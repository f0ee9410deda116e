// How a key stands in each of a policy's limits, with the buttons that reset and pause it.

import {Problem, call} from './api.js';
import {el, fill} from './dom.js';
import {duration, exact} from './format.js';
import {badge, bar, card, confirmed, keyText, notice, table} from './parts.js';

/** @param {Answer} answer */
function answerBadge({allowed, reason, retry_after_ms: retry}) {
  if (allowed) return badge('allowed', 'would pass');
  const words = reason === 'rate' ? 'refused' : reason?.replace('_', ' ');
  return badge('refused', `${words}${retry ? ` for ${duration(retry)}` : ''}`);
}

/** @param {LimitExplanation} limit */
function row(limit) {
  const name = [el('b', {}, limit.name), limit.shadow && [' ', badge('warning', 'shadow')]];
  if (!limit.standing || !limit.key) {
    const why = limit.use === 'lacks_attribute' ? `Needs “${limit.missing}”`
      : limit.use === 'other_hours' ? 'Not at this time' : 'Not for this request';
    return [name, el('span', {class: 'muted'}, why), '', '', '', '', ''];
  }
  const {remaining = 0, allowed} = limit.standing;
  const override = limit.override !== undefined &&
    badge('muted', limit.variant ?? `override ${limit.override + 1}`);
  return [
    name,
    Object.keys(limit.key).length ? keyText(limit.key) : el('span', {class: 'muted'}, 'everyone'),
    [el('code', {}, limit.algorithm), ' ', override],
    bar(allowed ? 'allowed' : 'refused', remaining, limit.size ?? 0),
    `${exact(remaining)} of ${exact(limit.size ?? 0)}`,
    answerBadge(limit.standing),
    ['Reset', 'Pause'].map(action => el('button',
      {name: action.toLowerCase(), value: limit.name, 'aria-label': `${action} ${limit.name}`}, action)),
  ];
}

/** @param {Explanation} explanation */
const verdict = ({verdict: answer, exempt}) => el('p', {id: 'verdict'}, answer ? [
  'A request now: ', answerBadge(answer), exempt && answer.allowed && ' It is exempt, so no limit counts it.',
  answer.degraded && ' Redis is away, so this is only what this node knows.',
] : el('span', {class: 'muted'}, 'A request needs more attributes than these.'));

/** @param {string} policy @param {Record<string, string>} attrs */
export function standing(policy, attrs) {
  const path = encodeURIComponent(policy);
  const outcome = el('div', {role: 'status', id: 'outcome'});
  const result = el('div', {class: 'live', id: 'standing', onclick: event => {
    const limit = limits.find(each => each.name === event.target.value);
    if (limit) act(event.target.name, limit);
  }});
  /** @type {LimitExplanation[]} */
  let limits = [];

  /** @param {'reset' | 'pause'} action @param {LimitExplanation} limit */
  async function act(action, {name, key = {}}) {
    const length = el('input', {value: '5min', required: true});
    const who = Object.keys(key).length ? keyText(key) : el('b', {}, 'everyone');
    const sure = await (action === 'reset'
      ? confirmed(`Reset “${name}”?`, 'Reset',
        el('p', {}, 'This forgets what ', who, ' has used, and lifts a pause.'))
      : confirmed(`Pause “${name}”?`, 'Pause',
        el('p', {}, 'This refuses ', who, ' until the time is up, or a reset.'),
        el('label', {class: 'field'}, 'For', length)));
    if (!sure) return;
    try {
      const body = {attrs: key, limit: name, for: action === 'pause' ? length.value : undefined};
      const {ok} = await call(`${action}/${path}`, {}, JSON.stringify(body));
      const done = `“${name}” is ${action === 'reset' ? 'reset' : 'paused'} for `;
      fill(outcome, ok ? notice('allowed', 'Done.', [done, who])
        : notice('warning', 'Nothing changed.', 'These attributes select no key.'));
      dispatchEvent(new Event('refresh'));
    } catch (error) {
      fill(outcome, notice('refused', 'That failed.', Problem.from(error).message));
    }
  }

  return {
    element: el('div', {class: 'stack'}, result, outcome),
    async refresh() {
      /** @type {Explanation} */
      const explanation = await call(`explain/${path}`, {}, JSON.stringify({attrs}));
      limits = explanation.limits;
      fill(result, card(policy, 'looking charges nothing', verdict(explanation),
        table(['Limit', 'Key', 'Numbers', '', '#Left', '', '#'], limits.map(row))));
    },
  };
}
