// Looking up a key. What is asked is in the page's address, so that it can be linked to.

import {call} from './api.js';
import {el, fill} from './dom.js';
import {hotKeys} from './hot_keys.js';
import {card, keyLink} from './parts.js';
import {standing} from './standing.js';

/** @param {string} label @param {HTMLInputElement} input */
const field = (label, input) => el('label', {class: 'field'}, label, input);

/** @param {string} policy empty if none is chosen @param {Record<string, string>} asked @returns {View} */
export function keysPage(policy, asked) {
  const known = el('datalist', {id: 'policy-names'});
  const chosen = el('input', {value: policy, list: 'policy-names', required: true, autocomplete: 'off',
    id: 'policy', oninput: () => dispatchEvent(new Event('refresh'))});
  const fields = el('div', {class: 'row'});
  /** @type {{name: string | HTMLInputElement, input: HTMLInputElement}[]} */
  let attributes = [];
  let fieldsFor = '';

  const typed = () => Object.fromEntries(attributes
    .map(({name, input}) => [typeof name === 'string' ? name : name.value.trim(), input.value])
    .filter(([name, value]) => name && value));

  /** @param {string} name */
  async function offerFields(name) {
    /** @type {PolicyReport} */
    const {limits} = await call('policy', {name});
    const values = new Map(Object.entries(fieldsFor ? typed() : asked));
    const names = new Set([...limits.flatMap(limit => limit.per ?? []), ...values.keys()]);
    attributes = [...names].map(each => ({name: each, input: el('input', {name: each, value: values.get(each)})}));
    fields.replaceChildren(...attributes.map(({input}) => field(input.name, input)));
    fieldsFor = name;
  }

  function addAttribute() {
    const attribute = {name: el('input'), input: el('input')};
    attributes.push(attribute);
    fields.append(field('Attribute', attribute.name), field('Its value', attribute.input));
    attribute.name.focus();
  }

  /** @param {Event} event */
  function lookUp(event) {
    event.preventDefault();
    location.hash = keyLink(chosen.value, typed());
  }

  const result = policy ? standing(policy, asked) : undefined;
  const keys = hotKeys(policy, 10);
  return {
    title: 'Keys',
    element: el('div', {class: 'stack'},
      card('Look up a key', '', el('form', {class: 'row', onsubmit: lookUp}, field('Policy', chosen), known, fields,
        el('button', {class: 'primary'}, 'Look up'),
        el('button', {type: 'button', class: 'quiet', onclick: addAttribute}, 'Add an attribute'))),
      result?.element, el('div', {class: 'live'}, keys.element)),
    async refresh({policies}) {
      fill(known, policies.map(({name}) => el('option', {value: name})));
      if (policies.length === 1 && !fieldsFor) chosen.value ||= policies[0].name;
      const name = chosen.value;
      if (name !== fieldsFor && policies.some(each => each.name === name)) await offerFields(name);
      await Promise.all([result?.refresh(), keys.refresh()]);
    },
  };
}
